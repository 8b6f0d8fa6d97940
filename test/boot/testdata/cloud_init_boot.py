"""Runs the part of a boot in which cloud-init consumes userData, with cloud-init's own code, and prints JSON.

cloud_init_boot.py FOLDER FILE [VENDOR-DATA]

FOLDER stands for /var/lib/cloud, and FILE holds the userData. The data source is given, so
none is looked for, and no module runs. The last line of the output is the result. It exits 1 after an error.
"""
import json
import logging
import pathlib
import sys
import time

from cloudinit import stages
from cloudinit.settings import PER_ALWAYS, PER_INSTANCE
from cloudinit.sources.DataSourceNone import DataSourceNone

folder = pathlib.Path(sys.argv[1])
warnings = []


class Warnings(logging.Handler):
    def emit(self, record):
        warnings.append(record.getMessage())


class Init(stages.Init):
    def _read_cfg(self, extra_fns):
        paths = {"cloud_dir": str(folder), "run_dir": str(folder / "run")}
        return {"system_info": {"distro": "debian", "paths": paths}, "vendor_data": {"enabled": True}}


def consume(init):
    """Does what `cloud-init init` does, which turns any exception into an error in its status."""
    ran, _ = init.cloudify().run("consume_data", init.consume_data, args=[PER_INSTANCE], freq=PER_INSTANCE)
    if not ran:
        init.consume_data(PER_ALWAYS)


def files_left():
    patterns = ["scripts/*/*"] + ["instance/" + p for p in ("scripts/*", "boothooks/*", "*cloud-config.txt", "handled")]
    paths = [path for pattern in patterns for path in folder.glob(pattern) if path.is_file()]
    return {str(path.relative_to(folder)): path.read_bytes().decode() for path in paths}


logging.getLogger().addHandler(Warnings(logging.WARNING))
time.sleep = lambda seconds: None  # A stub retries at once.
init = Init()
(folder / "run").mkdir(exist_ok=True)
for name in ("instance-data.json", "instance-data-sensitive.json"):
    (folder / "run" / name).write_text('{"v1": {"region": "north"}}')
init.datasource = DataSourceNone(init.cfg, init.distro, init.paths)
init.datasource.metadata = {"launch-index": 1}
init.datasource.userdata_raw = pathlib.Path(sys.argv[2]).read_bytes()
init.datasource.vendordata_raw = sys.argv[3] if len(sys.argv) > 3 else None
init._reset()
init.instancify()
init.update()
error = ""
try:
    consume(init)
except Exception as exception:
    error = str(exception)
print("\n" + json.dumps({"files": files_left(), "warnings": sorted(set(warnings)), "error": error}))
sys.exit(1 if error else 0)
