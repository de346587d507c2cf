import psutil
import pytest

from viewfuse_store import machine

VERSION_2 = {
    "proc/self/cgroup": "0::/pod/box",
    "sys/fs/cgroup/pod/box/cpu.max": "max 100000",
    "sys/fs/cgroup/pod/cpu.max": "150000 100000",
    "sys/fs/cgroup/pod/box/memory.max": "1000000",
    "sys/fs/cgroup/pod/memory.max": "max",
}
# Inside a container the path names the host's group, and the limits are at the mount's top.
VERSION_1 = {
    "proc/self/cgroup": "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc",
    "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "50000",
    "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000",
    "sys/fs/cgroup/memory/memory.limit_in_bytes": "1000000",
}


@pytest.mark.parametrize("files", [VERSION_1, VERSION_2])
def test_the_tightest_cgroup_limit_holds(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert (machine.cores(tmp_path), machine.memory(tmp_path)) == (1, 1_000_000)


def test_without_cgroups_it_is_the_whole_machine(tmp_path):
    assert machine.memory(tmp_path) == psutil.virtual_memory().total
