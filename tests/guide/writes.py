"""Holds `mill`'s writes against those that gcloud sent for the same resources."""

import json
import re
from collections import defaultdict
from typing import Any

from harness.discovery import document_of

# Their values differ by nature, so only their types are compared.
OPAQUE = {"data", "dataCrc32c", "etag", "fingerprint"}
# What `mill` adds: its mark, and the tag that its firewall rules name in an existing network.
MARKS = {"description", "labels", "tags"}
# The guide sets these for the whole project, and `mill` for each VM.
PER_VM = {"enable-guest-attributes", "enable-oslogin"}
# gcloud adds Cloud NAT by sending the whole router back, with the fields that Google has set.
OUTPUT_ONLY = {"creationTimestamp", "id", "kind", "region", "selfLink"}
# Each of these carries the state of the moment, so only its shape is compared.
STATEFUL = ("setCommonInstanceMetadata", "ResourcePolicies")


def plain(value: Any) -> Any:
    """Without what makes no difference to Google: hosts in links, order, and empty fields."""
    if isinstance(value, dict):
        fields = {
            key: type(item).__name__ if key in OPAQUE else plain(item)
            for key, item in value.items()
            if key not in MARKS | OUTPUT_ONLY
        }
        return {
            key: item for key, item in fields.items() if item not in ({}, []) or key == "automatic"
        }
    if isinstance(value, list):
        kept = (
            item for item in value if not (isinstance(item, dict) and item.get("key") in PER_VM)
        )
        return sorted(map(plain, kept), key=lambda item: json.dumps(item, sort_keys=True))
    if isinstance(value, str):
        value = re.sub(r"^https?://.*?/(?=projects/)", "", value)
        value = re.sub(r"^hpc-data-(final-)?[\d-]+$", "a snapshot", value)
        # `mill` pins the family's image.
        return value.replace("family/burrmill-cns", "burrmill-cns-v1")
    return value


def shape(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: shape(item) for key, item in value.items()}
    return [shape(value[0])] if isinstance(value, list) else type(value).__name__


def bodies(requests: list[Any]) -> dict[tuple[str, str, str], list[Any]]:
    """Of the writes, by method, path and the name in the body."""
    found = defaultdict(list)
    for request in requests:
        is_read = re.search("getIamPolicy|testIamPermissions|/wait", request["path"])
        if is_read or not request["body"] or not (document := document_of(request)):
            continue
        method, _ = document.find(request) or ({}, {})
        path, body = request["path"].partition("?")[0], plain(json.loads(request["body"]))
        name = body.get("name") or body.get("accountId") or body.get("roleId") or ""
        verb = method["id"]
        if verb == "compute.routers.patch":
            verb, path = "compute.routers.insert", path.rpartition("/")[0]
        path = path.replace("%40", "@").replace("projects/-/", "projects/example-lab/")
        found[verb, path, name].append(shape(body) if verb.endswith(STATEFUL) else body)
    return found


def compare(of_mill: list[Any], of_gcloud: list[Any]) -> None:
    mine, theirs = bodies(of_mill), bodies(of_gcloud)
    assert len(mine) >= 30
    # Only the first: the later ones undo what the guide never undoes.
    unlike = [
        f"{key}\n  mill:   {sent[0]}\n  gcloud: {theirs[key][-1:]}"
        for key, sent in mine.items()
        if sent[0] not in theirs[key]
    ]
    assert not unlike, "\n".join(unlike)
