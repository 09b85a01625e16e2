"""What a turn costs Redis, and from that the computed ceiling of one primary."""

from functools import partial

from benchmarks.bench import Bench
from benchmarks.contenders import Services
from benchmarks.workloads import BURST, PACED, Load, play

PLACE = 8
NETWORK_BYTES_PER_S = 1e9 / 8
DISK_BYTES_PER_S = 100e6


async def measure(label: str, load: Load, services: Services) -> dict[str, float]:
    before = services.redis_info()
    run = await play(services, load)
    after = services.redis_info()
    if after["aof_rewrites"] != before["aof_rewrites"]:
        return await measure(label, load, services)  # The file's growth is no longer known.

    def per_turn(*counters: str) -> float:
        return sum(after[counter] - before[counter] for counter in counters) / run.turns

    cpu_s = per_turn("used_cpu_sys", "used_cpu_user")
    network = per_turn("total_net_input_bytes", "total_net_output_bytes")
    disk = per_turn("aof_current_size")
    sample = {
        "CPU ms per turn": 1000 * cpu_s,
        "commands per turn, inside scripts too": per_turn("total_commands_processed"),
        "network kB per turn": network / 1000,
        "disk kB per turn": disk / 1000,
        "memory kB kept per turn": per_turn("used_memory") / 1000,
        "computed ceiling on one core, turns per second": 1 / cpu_s,
        "computed ceiling on 1 Gbit/s, turns per second": NETWORK_BYTES_PER_S / network,
        "computed ceiling on a 100 MB/s disk, turns per second": DISK_BYTES_PER_S / disk,
    }
    return {f"Redis, {label}: {title}": value for title, value in sample.items()}


async def run(bench: Bench) -> None:
    for label, load in (("burst", BURST), ("paced", PACED)):
        await bench.compare(await bench.shared(Services), partial(measure, label, load))
