"""What an action is given."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from viewfuse_engine.monitor import Monitor
from viewfuse_store.files import Files
from viewfuse_store.record import FORMAT_VERSION, Record
from viewfuse_store.settings import Settings
from viewfuse_worker.threads import Threads

ROW_GROUP = 131_072


@dataclass
class Task:
    record: Record
    needs: dict[str, Record]
    settings: Settings
    files: Files
    monitor: Monitor
    threads: Threads
    device: str
    # Fields of the record, such as `name`, that the action has learnt and that the commit sets.
    changes: dict[str, Any] = field(default_factory=dict)
    _output: Path | None = None

    def need(self, spec_field: str) -> Record:
        """The needed record whose id is in this field of the spec."""
        return self.needs[self.record.spec[spec_field]]

    @property
    def output(self) -> Path:
        """The directory whose files become the record's if this attempt wins."""
        self._output = self._output or self.files.stage(str(self.record.token))
        return self._output

    def write_document(self, name: str, document: dict[str, Any]) -> None:
        versioned = {"format_version": FORMAT_VERSION, "value": document}
        (self.output / f"{name}.json").write_bytes(orjson.dumps(versioned, option=orjson.OPT_SERIALIZE_NUMPY))

    def write_table(self, name: str, columns: dict[str, Any]) -> None:
        table = pa.table(columns, metadata={"format_version": str(FORMAT_VERSION)})
        # Through a Python file, so that a full disk is an OSError with its errno.
        with (self.output / f"{name}.parquet").open("wb") as file:
            pq.write_table(table, file, ROW_GROUP, use_dictionary=False, write_statistics=False)

    def publish(self) -> int:
        return self.files.publish(str(self.record.token), self.record.durable) if self._output else 0
