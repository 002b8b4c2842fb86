"""Google's discovery documents, as a judge of requests and replies."""

import functools
import importlib.metadata
import json
import re
import urllib.parse
from collections.abc import Iterator
from typing import Any

APIS = ("cloudresourcemanager", "compute", "iam", "secretmanager", "serviceusage", "storage")
PACKAGE = importlib.metadata.distribution("google-api-python-client")
TYPES = {
    "array": (list,),
    "boolean": (bool,),
    "integer": (int,),
    "number": (int, float),
    "object": (dict,),
    "string": (str,),
}


class Document:
    def __init__(self, api: str) -> None:
        file = PACKAGE.locate_file(f"googleapiclient/discovery_cache/documents/{api}.v1.json")
        self.root = json.loads(file.read_text())
        self._methods = [(method, self._pattern(method)) for method in methods_in(self.root)]

    def resolve(self, schema: Any) -> Any:
        return self.root["schemas"][schema["$ref"]] if "$ref" in schema else schema

    def check(self, value: Any, schema: Any, place: str) -> None:
        schema = self.resolve(schema)
        assert type(value) in TYPES[schema["type"]], f"{place} is no {schema['type']}"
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

    def check_mask(self, mask: str, schema: Any) -> None:
        outer, _, inner = mask.removesuffix(")").partition("(")
        for path in outer.split(","):
            field = schema
            for name in path.split("/"):
                field = self.resolve(field.get("items", field))
                field = field["additionalProperties"] if name == "*" else field["properties"][name]
        if inner:
            self.check_mask(inner, field["items"])

    def find(self, request: Any) -> tuple[Any, dict[str, str]] | None:
        """The method that it is a call of, and the parameters in its path."""
        path = urllib.parse.unquote(urllib.parse.urlsplit(request["path"]).path)
        for method, pattern in self._methods:
            if method["httpMethod"] == request["method"] and (match := pattern.fullmatch(path)):
                return method, match.groupdict()
        return None

    def check_request(self, request: Any) -> Any:
        """Returns the method that it is a call of."""
        found = self.find(request)
        assert found, f"there is no method {request['method']} {request['path']}"
        method, in_path = found
        url = urllib.parse.urlsplit(request["path"])
        query = dict(urllib.parse.parse_qsl(url.query, keep_blank_values=True))
        parameters = self.root["parameters"] | method.get("parameters", {})
        for name, value in (query | in_path).items():
            assert name in parameters, f"{method['id']} has no parameter {name}"
            assert re.fullmatch(parameters[name].get("pattern", ".*"), value), (name, value)
        required = {name for name, parameter in parameters.items() if parameter.get("required")}
        assert required <= {*query, *in_path}, method["id"]
        if "fields" in query:
            self.check_mask(query["fields"], method["response"])
        assert bool(request["body"]) == ("request" in method), method["id"]
        if request["body"]:
            self.check(json.loads(request["body"]), method["request"], method["id"])
        return method

    def _pattern(self, method: Any) -> re.Pattern[str]:
        def group(match: re.Match[str]) -> str:
            has_slashes, name = match.groups()
            shape = method["parameters"][name].get("pattern", ".+") if has_slashes else "[^/]+"
            return f"(?P<{name}>{shape.strip('^$').replace('[^/]', '[^/:]')})"

        path = re.sub(r"\{(\+?)(\w+)\}", group, method["path"])
        return re.compile(f"/{self.root['servicePath']}{path}")


def methods_in(resource: Any) -> Iterator[Any]:
    yield from resource.get("methods", {}).values()
    for inner in resource.get("resources", {}).values():
        yield from methods_in(inner)


@functools.cache
def _documents() -> list[Document]:
    return [Document(api) for api in reversed(APIS)]


def document_of(request: Any) -> Document | None:
    """The emulator has all APIs on one port, so only the path tells."""
    return next((document for document in _documents() if document.find(request)), None)
