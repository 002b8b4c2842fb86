"""The agent's requests and the emulator's replies, held against Google's discovery document."""

import importlib.metadata
import json
import re
import urllib.parse
import urllib.request

import pytest
from power_cloud import ADDRESS
from test_what_is_ordered import EVERY_FLAG

PACKAGE = importlib.metadata.distribution("google-api-python-client")
FILE = PACKAGE.locate_file("googleapiclient/discovery_cache/documents/compute.v1.json")
TYPES = {"object": dict, "array": list, "string": str, "integer": int, "boolean": bool}


class Document:
    def __init__(self):
        self.root = json.loads(FILE.read_text())

    def resolve(self, schema):
        return self.root["schemas"][schema["$ref"]] if "$ref" in schema else schema

    def check(self, value, schema, place):
        schema = self.resolve(schema)
        assert type(value) is TYPES[schema["type"]], f"{place} is no {schema['type']}"
        assert value in schema.get("enum", [value]), place
        if schema.get("format") in ("int64", "uint64"):
            assert value.isdigit(), place
        if isinstance(value, list):
            for item in value:
                self.check(item, schema["items"], f"{place}[]")
        if isinstance(value, dict):
            for key, item in value.items():
                known = schema.get("properties", {}).get(key, schema.get("additionalProperties"))
                assert known, f"{place} has no field {key}"
                self.check(item, known, f"{place}.{key}")

    def check_mask(self, mask, schema):
        outer, _, inner = mask.removesuffix(")").partition("(")
        for path in outer.split(","):
            field = schema
            for name in path.split("/"):
                field = self.resolve(field)
                field = field["additionalProperties"] if name == "*" else field["properties"][name]
        if inner:
            self.check_mask(inner, field["items"])

    def check_request(self, request):
        """Returns the method that it is a call of."""
        url = urllib.parse.urlsplit(request["path"])
        [(method, match)] = [
            (method, match)
            for name in ("instances", "disks", "images", "zoneOperations")
            for method in self.root["resources"][name]["methods"].values()
            if method["httpMethod"] == request["method"]
            and (match := re.fullmatch(self.pattern(method), url.path))
        ]
        query = dict(urllib.parse.parse_qsl(url.query, keep_blank_values=True))
        for name, value in (query | match.groupdict()).items():
            parameter = (self.root["parameters"] | method["parameters"])[name]
            assert re.fullmatch(parameter.get("pattern", ".*"), value), (name, value)
        if "fields" in query:
            self.check_mask(query["fields"], method["response"])
        assert bool(request["body"]) == ("request" in method)
        if request["body"]:
            self.check(json.loads(request["body"]), method["request"], "request")
        return method

    def pattern(self, method):
        return self.root["basePath"] + re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", method["path"])


@pytest.fixture(scope="module")
def document():
    return Document()


def repeat(request):
    """The whole reply, or None if the resource has gone. A requestId makes a write harmless."""
    url = f"http://{ADDRESS}" + re.sub("fields=[^&]*", "", request["path"])
    headers = {"Authorization": request["headers"]["authorization"]}
    again = urllib.request.Request(url, request["body"].encode(), headers, method=request["method"])
    try:
        return json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(again))
    except urllib.error.HTTPError as error:
        assert error.code == 404
        return None


def test_every_call_and_reply_has_googles_shape(cluster, cloud, document):
    replied = set()

    def check_calls():
        for request in cloud.call("GET", "requests"):
            if request["path"].startswith("/compute/"):
                method = document.check_request(request)
                if reply := repeat(request):
                    document.check(reply, method["response"], method["id"])
                    replied.add(method["id"].removeprefix("compute."))
        cloud.call("DELETE", "requests")

    cluster.write_class("std", EVERY_FLAG)
    cloud.configure(stock={"n1-standard-8": 2, "n2-standard-4": 0}, page_size=1)
    cluster.power("resume", "qw-node-std-[1-3],qw-node-big-1", code=1)
    check_calls()
    cluster.power("suspend", "qw-node-std-[1-3]")
    cluster.power("suspend", "qw-node-std-[1-20]")
    cloud.call("PUT", "images/cns-v7", {"family": "cns"})
    cluster.write_class("rare", "--machine-type: n4-standard-4\n")
    for image, node in ("cns-v7", "qw-node-rare-1"), ("family/cns", "qw-node-rare-2"):
        cloud.set(node_software_image=image)
        cluster.power("resume", node)
    cloud.call("DELETE", "project/attributes/qw_mill-node-software-image")

    cloud.set(node_public_address="true", node_software_copies="true")
    cluster.start()
    # The smoke test reads a failed node's status.
    cluster.agent("smoke-test", "--class=big", code=1)
    cloud.call("PUT", "vms/qw-node-big-1", {"attributes": {"enable-guest-attributes": "1"}})
    cloud.call("PUT", "vms/qw-node-big-1/guest-attributes/mill/status", "{}")
    check_calls()
    cluster.attempt("mill-agent", "wait", "qw-node-big-1", "--timeout=2s")
    check_calls()

    instances = ("aggregatedList", "bulkInsert", "delete", "get", "getGuestAttributes", "list")
    others = {"disks.get", "images.get", "images.getFromFamily"}
    others |= {"zoneOperations.list", "zoneOperations.wait"}
    assert replied == {f"instances.{name}" for name in instances} | others


def test_the_check_catches_a_wrong_shape(document):
    schema = {"$ref": "BulkInsertInstanceResource"}
    for body in {"count": 1}, {"cuont": "1"}, {"instanceProperties": {"disks": [{"mode": "RO"}]}}:
        with pytest.raises(AssertionError):
            document.check(body, schema, "request")
