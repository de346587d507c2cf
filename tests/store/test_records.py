import asyncio

import pytest

from viewfuse_service.launch import embedded_redis
from viewfuse_store.record import Record, new_id
from viewfuse_store.records import Records
from viewfuse_store.settings import Settings


@pytest.fixture
def run(tmp_path):
    """Runs a coroutine function on the records of a new Redis."""

    async def with_records(test):
        records = Records(settings)
        async with records.redis:
            await test(records)

    with embedded_redis.provided(Settings(data_dir=tmp_path, lease_seconds=0.001)) as (settings, _):
        yield lambda test: asyncio.run(with_records(test))


def job(owner="a", **fields):
    return Record(id=new_id("job"), kind="job", owner=owner, action="fit", **fields)


async def claim(records):
    claimed = await records.claim("cpu", "worker")
    return claimed and claimed[0]


def test_a_thousand_jobs_of_one_owner_do_not_starve_anothers_one(run):
    async def test(records):
        many = [job("busy") for _ in range(1000)]
        await records.submit(many)
        single = await records.submit([job("quiet")])
        assert [(await claim(records)).id for _ in range(3)] == [many[0].id, single, many[1].id]

    run(test)


def test_only_the_attempt_that_holds_a_record_commits_and_a_repeat_changes_nothing(run):
    async def test(records):
        record_id = await records.submit([job()])
        stale = await claim(records)
        await asyncio.sleep(0.01)
        assert await records.expire_leases() == [record_id]
        current = await claim(records)
        assert await records.renew(stale) == 0
        assert not await records.finish(stale, "succeeded", 10, result={"by": "stale"})
        for _ in range(2):
            assert await records.finish(current, "succeeded", 20, result={"by": "current"})
        await records.release(current, lost=True)

        record = await records.get(record_id)
        assert (record.status, record.result, record.folder) == (
            "succeeded",
            {"by": "current"},
            current.token,
        )
        assert await records.counters("usage") == {"a": 20}
        assert await records.take_due("garbage", hold_seconds=1) == [stale.token]

    run(test)


def test_a_record_starts_when_all_that_it_needs_has_ended_however_it_ended(run):
    async def test(records):
        first, second = job(), job()
        last = await records.submit([first, second, job(needs=[first.id, second.id])])
        await records.finish(await claim(records), "failed", error={"code": "x", "detail": "x"})
        assert await records.delete(first.id) == last
        await claim(records)
        assert await claim(records) is None
        await records.cancel(second.id)
        assert (await claim(records)).id == last

    run(test)


def test_deleting_leaves_nothing_of_a_record_or_its_children(run):
    async def test(records):
        parent = job(name="n", filters={"name": "n"})
        children = [job(parent=parent.id) for _ in range(3)]
        parent.needs = [child.id for child in children]
        await records.submit([*children, parent])
        await records.finish(await claim(records), "succeeded", 5)
        await claim(records)
        assert await records.delete(parent.id) is None

        counters = {"vf:sequence", "vf:stats", "vf:depth", "vf:active", "vf:usage"}
        assert set(await records.redis.keys()) == counters | {"vf:garbage"}
        for name in ("depth", "active", "usage"):
            assert set((await records.counters(name)).values()) == {0}

    run(test)


def test_a_record_of_a_later_format_is_refused_and_not_misread(run):
    async def test(records):
        record_id = await records.submit([job(format_version=2)])
        with pytest.raises(ValueError, match="upgrade"):
            await records.get(record_id)

    run(test)
