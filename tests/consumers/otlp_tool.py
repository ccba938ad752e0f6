"""Gives OTLP requests to protoc, with the protocol's published schema.

otlp_tool.py encode                 turns a request in protobuf's text form into bytes
otlp_tool.py compare FILE...        checks that the .otlp files hold just the samples of the
                                    .pb.gz files, which are read by pprof's own schema
"""
import collections
import gzip
import subprocess
import sys
import tempfile
from typing import Any

from google.protobuf import descriptor_pb2, message_factory, text_format
from otlp_mock import profiles_of, service

PPROF_SCHEMA = "/usr/share/gocode/src/github.com/google/pprof/proto"
REQUEST = service.ExportProfilesServiceRequest
LABELS = {
    "process.pid": "pid", "process.executable.name": "process", "process.linux.cgroup": "cgroup",
    "container.id": "container_id", "k8s.pod.uid": "pod_uid", "k8s.pod.name": "pod",
    "k8s.namespace.name": "namespace", "k8s.container.name": "container",
    "thread.id": "tid", "thread.name": "thread", "cpu.logical_number": "cpu",
}
# pprof has these in fields of hotmap's.
NOT_LABELS = ("hotmap.least_length_ns", "hotmap.unfinished")


def protoc(action: str, data: bytes) -> bytes:
    files = descriptor_pb2.FileDescriptorSet()

    def add(file: Any) -> None:
        for needed in file.dependencies:
            add(needed)
        if all(known.name != file.name for known in files.file):
            file.CopyToProto(files.file.add())

    add(service.DESCRIPTOR)
    with tempfile.NamedTemporaryFile() as schema:
        schema.write(files.SerializeToString())
        schema.flush()
        return subprocess.check_output(["protoc", f"--descriptor_set_in={schema.name}",
                                        f"--{action}={REQUEST.DESCRIPTOR.full_name}"], input=data)


def add_sent(path: str, values: collections.Counter) -> None:
    # A field that the schema lacks is printed as a number, which the parser refuses.
    profiles = profiles_of(text_format.Parse(protoc("decode", open(path, "rb").read()), REQUEST()))
    series = [repr([p["resource"], p["start_ns"], p["attributes"]["hotmap.event"]]) for p in profiles]
    has_weights = {s for s, p in zip(series, profiles) if p["type"] == p["period_type"]}
    for its_series, profile in zip(series, profiles):
        name = "weight" if profile["type"] == profile["period_type"] else profile["type"].split("/")[0]
        for stack, attributes, value in profile["samples"]:
            labels = {LABELS.get(key) or key.removeprefix("hotmap."): text
                      for key, text in (profile["resource"] | attributes).items()
                      if key in LABELS or key.startswith("hotmap.") and key not in NOT_LABELS}
            if "cgroup" in labels:
                assert labels["cgroup"].startswith("0::")
                labels["cgroup"] = labels["cgroup"][3:]
            key = (profile["start_ns"], profile["duration_ns"], stack, frozenset(labels.items()))
            values[name, key] += value
            if name == "samples" and its_series not in has_weights:
                values["weight", key] += value * profile["period"]


def pprof_class() -> Any:
    schema = subprocess.check_output(["protoc", "-I", PPROF_SCHEMA, "-o", "/dev/stdout", "profile.proto"])
    return message_factory.GetMessages(
        descriptor_pb2.FileDescriptorSet.FromString(schema).file)["perftools.profiles.Profile"]


def add_saved(profile: Any, values: collections.Counter) -> None:
    text = profile.string_table
    mappings = {mapping.id: mapping for mapping in profile.mapping}
    functions = {function.id: function for function in profile.function}
    frames = {}
    for location in (location for location in profile.location if location.mapping_id):
        mapping = mappings[location.mapping_id]
        lines = [(text[functions[line.function_id].name], text[functions[line.function_id].filename], line.line)
                 for line in location.line]
        # Code with no symbol has a line only in pprof, such as "[libc.so.6+0x1a40]".
        file = text[mapping.filename].rsplit("/", 1)[-1].strip("[]") or "unknown"
        if lines[0][0].startswith("[" + file):
            lines = []
        frames[location.id] = (text[mapping.filename], text[mapping.build_id],
                               location.address - mapping.memory_start + mapping.file_offset, tuple(lines))
    names = [text[kind.type] for kind in profile.sample_type]
    for sample in profile.sample:
        labels = {(text[label.key], text[label.str] or label.num) for label in sample.label
                  if text[label.key] != "event"}
        stack = tuple(frames[id] for id in sample.location_id if id in frames)
        key = (profile.time_nanos, profile.duration_nanos, stack, frozenset(labels))
        for name, value in zip(names, sample.value):
            values[name if name in ("samples", "latency", "latency_samples") else "weight", key] += value


def compare(paths: list[str]) -> None:
    sent, saved = collections.Counter(), collections.Counter()
    pprof = pprof_class()
    for path in paths:
        if path.endswith(".otlp"):
            add_sent(path, sent)
        else:
            add_saved(pprof.FromString(gzip.open(path).read()), saved)
    if not saved or sent != saved:
        sys.exit(f"only sent: {list((sent - saved).items())[:2]}\nonly saved: {list((saved - sent).items())[:2]}")
    print(sum(value for (name, _), value in sent.items() if name == "samples"), "samples are equal")


if sys.argv[1] == "encode":
    sys.stdout.buffer.write(protoc("encode", sys.stdin.buffer.read()))
else:
    compare(sys.argv[2:])
