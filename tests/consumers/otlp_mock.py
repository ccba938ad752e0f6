"""A strict stand-in for a receiver of OTLP profiles over HTTP, on loopback.

otlp_mock.py FOLDER writes its URL to FOLDER/url. It holds each request to the rules in the
protocol's schema, and to what Pyroscope's receiver needs, within its default limits. It appends a
line of JSON to FOLDER/requests for each, and keeps those that it accepts as FOLDER/N.otlp.

While FOLDER/status holds a number, that is its answer. "down" drops the connection, "partial"
rejects one profile of each request, and "warning" accepts it with a message.
"""
import gzip
import http.server
import json
import pathlib
import re
import sys
import time
from typing import Any, Iterable

from opentelemetry.proto.collector.profiles.v1development import profiles_service_pb2 as service

MOST_BYTES = 2 << 20
MOST_SAMPLES = 16000
MOST_LABELS = 30
TABLES = ("mapping", "location", "function", "link", "string", "attribute", "stack")


def require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


class Dictionary:
    """Follows references, and remembers which entries they reached."""

    def __init__(self, message: Any) -> None:
        self.tables = {name: getattr(message, name + "_table") for name in TABLES}
        self.used = {name: {0} for name in TABLES}
        for name, table in self.tables.items():
            entries = [e if name == "string" else e.SerializeToString() for e in table]
            require(entries, f"the {name} table is missing")
            require(name == "link" or not entries[0], f"{name} 0 is not empty")
            require(len(set(entries)) == len(entries), f"a {name} is there twice")
        link = self.tables["link"][0]
        require((link.trace_id, link.span_id) == (bytes(16), bytes(8)), "link 0 is not zeros")

    def get(self, name: str, index: int) -> Any:
        require(0 <= index < len(self.tables[name]), f"there is no {name} {index}")
        self.used[name].add(index)
        return self.tables[name][index]

    def attributes(self, indices: Iterable[int]) -> dict[str, Any]:
        entries = [self.get("attribute", index) for index in indices]
        return unique([(self.get("string", e.key_strindex), e.value) for e in entries])

    def value_type(self, message: Any) -> str:
        name = self.get("string", message.type_strindex)
        unit = self.get("string", message.unit_strindex)
        require(re.fullmatch(r"\w+", name) and unit, f"the type '{name}' in '{unit}'")
        return f"{name}/{unit}"

    def frame(self, index: int) -> tuple:
        location = self.get("location", index)
        mapping = self.get("mapping", location.mapping_index)
        require(not location.mapping_index or
                mapping.memory_start <= location.address <= mapping.memory_limit,
                "an address is outside its mapping")
        self.attributes(location.attribute_indices)
        functions = [self.get("function", line.function_index) for line in location.lines]
        return (
            self.get("string", mapping.filename_strindex),
            self.attributes(mapping.attribute_indices).get("process.executable.build_id.gnu", ""),
            location.address - mapping.memory_start + mapping.file_offset,
            tuple((self.get("string", f.name_strindex), self.get("string", f.filename_strindex), line.line)
                  for f, line in zip(functions, location.lines)),
        )

    def stack(self, index: int) -> tuple:
        return tuple(map(self.frame, self.get("stack", index).location_indices))


def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values = {key: getattr(value, value.WhichOneof("value")) for key, value in pairs}
    require(len(values) == len(pairs) and all(values), "a key is empty, or there twice")
    return values


def profiles_of(request: Any) -> list[dict[str, Any]]:
    """Checks it, and gives a list of its profiles as plain data."""
    dictionary = Dictionary(request.dictionary)
    found = []
    require(request.resource_profiles, "no resource")
    for group in request.resource_profiles:
        resource = unique([(pair.key, pair.value) for pair in group.resource.attributes])
        # Pyroscope turns dots into underscores, and then refuses equal names.
        require(len({key.replace(".", "_") for key in resource}) == len(resource), "equal labels")
        require(len(resource) <= MOST_LABELS and "service.name" in resource, "the resource's labels")
        for profile in (profile for scope in group.scope_profiles for profile in scope.profiles):
            require(profile.period > 0 and len(profile.samples) <= MOST_SAMPLES, "the period or size")
            require(all(len(s.values) == 1 and s.values[0] > 0 and not s.timestamps_unix_nano
                        for s in profile.samples), "a sample needs one value")
            found.append({
                "resource": resource,
                "type": dictionary.value_type(profile.sample_type),
                "period_type": dictionary.value_type(profile.period_type),
                "period": profile.period,
                "start_ns": profile.time_unix_nano,
                "duration_ns": profile.duration_nano,
                "attributes": dictionary.attributes(profile.attribute_indices),
                "samples": [(dictionary.stack(s.stack_index), dictionary.attributes(s.attribute_indices),
                             s.values[0]) for s in profile.samples],
            })
    for name, used in dictionary.used.items():
        require(len(used) == len(dictionary.tables[name]), f"nothing refers to some {name}")
    return found


def status_message(text: str) -> bytes:
    """google.rpc.Status, whose field 2 is the message."""
    return bytes([2 << 3 | 2, len(text[:100])]) + text[:100].encode()


class Receiver(http.server.BaseHTTPRequestHandler):
    count = 0

    def take(self, body: bytes) -> tuple[bytes, list[dict[str, Any]]]:
        require(self.path == "/v1development/profiles", "the path")
        require(self.headers["Content-Type"] == "application/x-protobuf", "the content's type")
        if self.headers["Content-Encoding"] == "gzip":
            body = gzip.decompress(body)
        require(len(body) <= MOST_BYTES, "too large")
        profiles = profiles_of(service.ExportProfilesServiceRequest.FromString(body))
        for profile in profiles:
            require(-600 < time.time() - profile["start_ns"] / 1e9 < 3600, "the time")
            profile["samples"] = sum(value for _, _, value in profile["samples"])
        return body, profiles

    def do_POST(self) -> None:
        folder = pathlib.Path(sys.argv[1])
        body = self.rfile.read(int(self.headers["Content-Length"]))
        forced = (folder / "status").read_text().strip() if (folder / "status").exists() else ""
        if forced == "down":
            return
        answer = service.ExportProfilesServiceResponse()
        status, problem, profiles = int(forced) if forced.isdigit() else 200, "as it was told", []
        try:
            body, profiles = self.take(body)
        except Exception as error:
            status, problem = 400, repr(error)
        if forced in ("partial", "warning"):
            answer.partial_success.rejected_profiles = int(forced == "partial")
            answer.partial_success.error_message = "over the quota " + "." * 1000
        if status == 200:
            Receiver.count += 1
            (folder / f"{Receiver.count}.otlp").write_bytes(body)
        with open(folder / "requests", "a") as requests:
            print(json.dumps({"status": status, "problem": problem, "profiles": profiles,
                              "authorization": self.headers["Authorization"],
                              "tenant": self.headers["X-Scope-OrgID"]}), file=requests)
        reply = answer.SerializeToString() if status == 200 else status_message(problem)
        self.send_response(status)
        self.send_header("Content-Type", "application/x-protobuf")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)


if __name__ == "__main__":
    server = http.server.HTTPServer(("127.0.0.1", 0), Receiver)
    pathlib.Path(sys.argv[1], "url").write_text(f"http://127.0.0.1:{server.server_port}")
    server.serve_forever()
