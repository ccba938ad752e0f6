"""check_manifest.py FILE: checks a manifest against the models that Kubernetes generates from its
OpenAPI schema, for unknown fields, wrong types and missing ones. Prints it as a JSON array."""
import json
import re
import sys
from typing import Any

import yaml
from kubernetes.client import models

VERSIONS = {"Namespace": "v1", "DaemonSet": "apps/v1"}
PLAIN = {"str": [str], "int": [int], "bool": [bool], "object": [str, int]}


def check(value: Any, kind: str, path: str) -> Any:
    items, entries = re.fullmatch(r"list\[(.*)\]", kind), re.fullmatch(r"dict\(str, (.*)\)", kind)
    if type(value) not in PLAIN.get(kind, [list if items else dict]):
        sys.exit(f"{path} is not of the type {kind}")
    if items:
        return [check(item, items[1], f"{path}[{i}]") for i, item in enumerate(value)]
    if entries:
        return {key: check(item, entries[1], f"{path}.{key}") for key, item in value.items()}
    if kind in PLAIN:
        return value
    model = getattr(models, kind)
    members = {field: member for member, field in model.attribute_map.items()}
    for field in value.keys() - members.keys():
        sys.exit(f"{path} has no field {field}")
    # The constructor refuses a missing field that is required.
    return model(**{members[field]: check(item, model.openapi_types[members[field]], f"{path}.{field}")
                    for field, item in value.items()})


documents = list(yaml.safe_load_all(open(sys.argv[1])))
for document in documents:
    assert document["apiVersion"] == VERSIONS[document["kind"]]
    check(document, "V1" + document["kind"], document["kind"])
print(json.dumps(documents))
