"""Runs cloud-init's own code on userData, and prints JSON. It fetches only the URLs that it is given.

cloud_init.py seed URL       a NoCloud seed
cloud_init.py loads          for each YAML text of the list on standard input, whether it loads
"""
import json
import sys

from cloudinit import safeyaml, util


def seed(url):
    meta, user, vendor = util.read_seeded(url, retries=0)
    return {"instance": meta["instance-id"], "user": user.decode(), "vendor": (vendor or b"").decode()}


def loads():
    def load(text):
        expected = list if text.startswith("#cloud-config-archive") else dict
        try:
            return isinstance(safeyaml.load(text), (type(None), expected))
        except safeyaml.YAMLError:
            return False

    return [load(text) for text in json.load(sys.stdin)]


commands = {"seed": seed, "loads": loads}
command = commands[sys.argv[1]]
print(json.dumps(command(*sys.argv[2:])))
