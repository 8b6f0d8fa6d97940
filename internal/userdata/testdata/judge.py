"""Judges payloads with cloud-init's own library. It runs no script, and fetches nothing.

Standard input is a JSON list of payloads in base64. The output has an object for each:
  failures   why cloud-init would fail on the payload, or ignore a part of it
  schema     the objection of its schema check, if any
  unread     the top-level keys that appear nowhere in cloud-init's code
"""
import base64
import contextlib
import io
import json
import logging
import pathlib
import sys
import tempfile

import cloudinit
import jsonschema  # noqa: F401 (without it, the schema check passes everything)
from cloudinit import handlers, helpers, user_data, util
from cloudinit.config import schema
from cloudinit.handlers import cloud_config, jinja_template

SCHEMA = schema.get_schema()
SOURCE = "".join(
    path.read_text() for path in pathlib.Path(cloudinit.__file__).parent.rglob("*") if path.suffix in (".py", ".json")
)


class OfflineProcessor(user_data.UserDataProcessor):
    def _do_include(self, content, append_msg):
        self.has_include = True


class Collector(logging.Handler):
    def __init__(self):
        super().__init__(logging.WARNING)
        self.messages = []

    def emit(self, record):
        self.messages.append(record.getMessage())


def find_failures(payload, folder):
    log = Collector()
    logging.getLogger().handlers = [log]
    paths = helpers.Paths({"cloud_dir": folder, "run_dir": folder})
    paths.get_ipath = lambda _: None
    types = []

    def take(_, name, content, headers):
        media_type = headers["Content-Type"]
        types.append(media_type)
        if media_type == "text/jinja2":
            if jinja_template.detect_template(content)[0] != "jinja":
                raise ValueError("not jinja")
            content = jinja_template.render_jinja_payload(content, name, {"v1": {"region": "a"}})
            media_type = handlers.type_from_starts_with(content)
        if media_type in ("text/cloud-config", "text/cloud-config-jsonp"):
            cloud_config.CloudConfigPartHandler(paths).handle_part(None, media_type, name, content, None, headers)
        elif str(media_type).startswith("text/x-shellscript"):
            if content and not util.encode_text(content).startswith(b"#!"):
                raise ValueError("the kernel cannot execute it")
        elif content and media_type not in ("text/cloud-boothook", "text/part-handler"):
            log.messages.append(f"no handler for {media_type}")

    try:
        message = user_data.convert_string(payload)
        if "Content-Type" in f"{message.preamble}{message.epilogue}":
            log.messages.append("a part is outside of the boundaries")
        processor = OfflineProcessor(paths)
        handlers.walk(processor.process(payload), take, None)
        if not types and not hasattr(processor, "has_include"):
            log.messages.append("no part")
    except Exception as error:
        log.messages.append(repr(error))
    return log.messages


def check_schema(payload, folder):
    path = pathlib.Path(folder, "user-data")
    path.write_bytes(payload)
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            schema.validate_cloudconfig_file(str(path), SCHEMA)
    except Exception as error:
        return repr(error)
    return ""


def unread_keys(payload):
    config = util.load_yaml(payload.decode(errors="replace"), default={})
    return [str(key) for key in config if str(key) not in SOURCE]


def judge(payload):
    with tempfile.TemporaryDirectory() as folder:
        failures = find_failures(payload, folder)
        logging.getLogger().handlers = [logging.NullHandler()]
        return {"failures": failures, "schema": check_schema(payload, folder), "unread": unread_keys(payload)}


print(json.dumps([judge(base64.b64decode(text)) for text in json.load(sys.stdin)]))
