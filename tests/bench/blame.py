"""What owners and holders cost, beside rows by caller."""

from tests.bench.measure import HELPER, WORKLOAD, Figures, Words, events, medians, print_table
from tests.support import LOCKSTAT, OUT

LOADS = OUT / "tests" / "user" / "loads"


def cost(title: str, options: Words, load: Words) -> None:
    def measure(tracer: Words) -> Figures:
        figures = {"operations/s": events([*tracer, *load])["done"]["per_second"]}
        if tracer:
            programs = events([*tracer, HELPER, "stats", *load])["stats"]["programs"]
            figures["handlers ms"] = sum(program["ns"] for program in programs) / 1e6
        return figures

    contenders: dict[str, Words] = {"no tracer": []}
    for keys in ("caller", "owner", "holder", *(() if options else ("holder --user-stacks",))):
        contenders[f"-a {keys}"] = [LOCKSTAT, "contention", *options, "-a", *keys.split(), "--"]
    print_table(title, medians(contenders, measure))


SECTIONS = {
    "blame-mutex": lambda: cost("mutex storm", [], [WORKLOAD, "mutex-storm", "--seconds", 1]),
    "blame-mmap": lambda: cost("mmap_lock churn", [], [WORKLOAD, "churn", "--seconds", 1]),
    "blame-user": lambda: cost("pthread mutex storm, held 2 us", ["-u"], [LOADS, "sleepers", 1]),
}
