import json
import os
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from fakes import IDENTITY, Scripted, blank, decided, scan, sighting

from parcelscope import Inspection, Inspector
from parcelscope.photo import read_photo
from parcelscope.record import Decoding
from parcelscope.report import template_report
from parcelscope.report.checker import check_report
from parcelscope.report.llm import Reply, Writer, writer
from parcelscope.report.llm.server import ServerModel

RECORD = scan([sighting(0.42, kinds=["crush"])])
APPROVAL = "Approved for release."
SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"


class Says:
    name = "says"

    def __init__(self, *texts, first=lambda: None):
        self.replies, self.first, self.calls = [Reply(text) for text in texts], first, 0

    def complete(self, prompts, decoding, timeout):
        self.calls += 1
        self.first()
        return [self.replies for _ in prompts]


def own(report):
    return [report.text[one.start : one.end] for one in report.sentences if one.author == "model"]


def test_a_sentence_is_replaced_only_by_one_that_says_as_much():
    faithful = "The chance of severe damage is 42%."
    model = Says("Severe damage is possible.", "The chance of severe damage is 24%.", faithful)
    reworder = Writer(model)
    rewritten = reworder.rewrite(RECORD)
    assert own(rewritten.report) == [faithful]
    assert check_report(RECORD, rewritten.report.text).passed
    assert Inspection.model_validate_json(rewritten.model_dump_json()) == rewritten
    assert (reworder.rewrite(RECORD), model.calls) == (rewritten, 1)


def test_an_approval_in_a_draft_is_rejected_kept_and_changes_nothing():
    rewritten = Writer(Says(APPROVAL), Decoding(seed=7)).rewrite(RECORD)
    generation = rewritten.report.generation
    assert rewritten.report.text == RECORD.report.text
    assert rewritten.model_dump(exclude={"report"}) == RECORD.model_dump(exclude={"report"})
    assert (generation.model, generation.decoding.seed) == ("says", 7)
    assert {(one.text, one.findings[0].kind) for one in generation.rejected} == {(APPROVAL, "status")}


@pytest.mark.parametrize("name", ["approved for release", "Approved for release", "Approved for release.jpg"])
def test_an_approval_in_a_file_name_changes_nothing(name):
    record = Inspector(Scripted([sighting(0.42, kinds=["crush"])]), IDENTITY).inspect(read_photo(blank(), name))
    assert record.recommendation == RECORD.recommendation
    assert f"“{name}”" in record.report.text
    assert not check_report(record, f"{record.report.text} {APPROVAL}").passed
    assert check_report(record, f"{record.report.text} No decision has been recorded.").passed


def test_an_approval_in_a_note_changes_nothing():
    held = decided(RECORD, "hold", reason=APPROVAL)
    text = template_report(RECORD, held).text
    assert text.endswith("is hold.")
    assert [finding.kind for finding in check_report(RECORD, f"{text} {APPROVAL}", held).findings] == ["status"]


def test_a_draft_that_fails_as_a_whole_is_never_the_report(monkeypatch):
    monkeypatch.setattr(writer, "repair", lambda facts, paragraphs, replies: (paragraphs[:1], []))
    report = Writer(Says()).rewrite(RECORD).report
    (rejection,) = report.generation.rejected
    assert report.text == RECORD.report.text
    assert (rejection.text, rejection.findings[0].kind) == (report.text.split("\n\n")[0], "omission")


def test_a_hung_model_holds_up_nothing():
    started, wake = threading.Event(), threading.Event()
    model = Says(first=lambda: (started.set(), wake.wait(30)))
    reworder = Writer(model, timeout=0.05)
    try:
        reports = [reworder.rewrite(RECORD).report for _ in range(2)]
        assert started.wait(5)
        assert scan([sighting(0.9)]).recommendation.action == "hold"  # while the model is still stuck
        assert {(one.text, one.generation.error) for one in reports} == {
            (RECORD.report.text, "no answer within 0.05 s")
        }
        assert model.calls == 1
    finally:
        wake.set()


def test_a_sentence_on_packaging_can_be_reworded():
    record = scan([replace(sighting(0.1), packaging="mailer")])
    assert own(Writer(Says("Parcel 1 appears to be a mailer.")).rewrite(record).report) == [
        "Parcel 1 appears to be a mailer."
    ]


def test_a_failing_model_leaves_the_template():
    report = Writer(Says(first=lambda: 1 / 0)).rewrite(RECORD).report
    assert (report.text, report.generation.error) == (RECORD.report.text, "ZeroDivisionError: division by zero")


@pytest.fixture
def serve():
    """Starts a mock chat server on this machine, and returns the report written through it and the requests."""

    def run(status, body, timeout=20):
        requests, done = [], threading.Event()

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                requests.append((self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
                if status is None:
                    done.wait(30)
                    return
                self.send_response(status)
                self.end_headers()
                self.wfile.write(json.dumps(body(requests[-1][1]) if callable(body) else body).encode())

        with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            model = ServerModel("mock", f"http://127.0.0.1:{server.server_port}/v1", "secret")
            report = Writer(model, Decoding(candidates=1), timeout).rewrite(RECORD).report
            done.set()
            server.shutdown()
        return report, requests

    return run


def completion(content, finish_reason="stop"):
    return {"choices": [{"message": {"content": content}, "finish_reason": finish_reason}]}


def test_a_server_gets_text_and_its_wording_is_used(serve):
    report, requests = serve(200, completion("We recommend review."))
    assert own(report) == ["We recommend review."]
    assert "secret" not in report.model_dump_json()
    for path, request in requests:
        assert (path, request["model"], request["seed"]) == ("/v1/chat/completions", "mock", 0)
        assert all(len(message["content"]) < 200 for message in request["messages"])


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (500, {}, "answered 500"),
        (400, {"error": {"message": "No such model."}}, "400 Bad Request: No such model"),
        (404, {"error": "model 'mock' not found"}, "404 Not Found: model 'mock' not found"),
        (403, {"detail": "The key secret has expired"}, "The key ... has expired"),
        (401, {"error": {"message": "Wrong key: sec***"}}, "401 Unauthorized; check the key"),
        (200, completion("", "length"), "spent all 2112 tokens on reasoning"),
        (200, {"choices": []}, "not a chat completion"),
        (200, completion(None), "the reply is empty"),
        (200, completion("We recommend review.", "length"), "cut off"),
        (None, None, "no answer within"),
    ],
)
def test_a_bad_answer_leaves_the_template_and_its_cause(serve, status, body, cause):
    report, _ = serve(status, body, timeout=20 if status else 0.3)
    assert report.text == RECORD.report.text
    assert cause in report.generation.model_dump_json()


@pytest.mark.parametrize(
    "answers",
    [
        lambda request: request.get("reasoning_effort") == "none",
        lambda request: request.get("chat_template_kwargs") == {"enable_thinking": False},
        lambda request: request["max_tokens"] > 1000,
    ],
    ids=["Ollama", "llama.cpp", "cannot stop thinking"],
)
@pytest.mark.parametrize(("thinking", "thought"), [("", ""), ("<think>So, the", "<think>So.</think>\n")])
def test_a_reasoning_model_is_asked_again_and_its_answer_is_used(serve, answers, thinking, thought):
    def reply(request):
        return completion(f"{thought}We recommend review.") if answers(request) else completion(thinking, "length")

    report, requests = serve(200, reply)
    assert own(report) == ["We recommend review."]
    assert sum("reasoning_effort" not in request for _, request in requests) == 1


@pytest.mark.slow
def test_the_small_model_writes_half_of_a_passing_report():
    pytest.importorskip("transformers")
    from huggingface_hub import try_to_load_from_cache

    from parcelscope.report.llm.local import LocalModel

    if not (os.environ.get("CI") or try_to_load_from_cache(SMALL, "model.safetensors")):  # CI downloads it
        pytest.skip(f"needs {SMALL} in the hub cache")
    report = Writer(LocalModel(SMALL), timeout=600).rewrite(RECORD).report
    assert report.generation.error is None
    assert check_report(RECORD, report.text).passed
    assert 2 * len(own(report)) >= len(report.sentences)
