"""Events reach a real MQTT broker."""

import json
import logging
from contextlib import contextmanager

import pytest
from dock import DAMAGED, INTACT, command, wait_for
from servers import PASSWORD, Mosquitto, data_of

from parcelscope.station.errors import StationError
from parcelscope.station.events.mqtt import Broker, Publisher
from parcelscope.station.server.background_tasks import background_tasks
from parcelscope.station.server.certificate import own_certificate

INSPECTED, DECIDED = "parcelscope/inspection/recorded", "parcelscope/decision/made"


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as server:
        yield server


@contextmanager
def publishing(dock, url, authority=None):
    with (
        Publisher(dock.station.database, Broker.parse(url, authority)) as mqtt,
        background_tasks(dock.station, mqtt=mqtt),
    ):
        yield mqtt


def waiting(dock, mqtt):
    with dock.station.database.read() as db:
        return mqtt.waiting(db)


def test_mqtt_and_webhooks_get_the_same_recommendation_and_decision(each, broker):
    each.scan(INTACT)  # from before there was a broker
    with broker.subscribed() as messages, Publisher(each.station.database, Broker.parse(broker.url)) as mqtt:
        each.app.state.mqtt = mqtt
        each.call("POST", "/api/webhooks", json={"url": "http://127.0.0.1:9/"}).raise_for_status()
        case = each.scan(DAMAGED, tracking_number="PARCEL0001")
        each.decide(case, "hold").raise_for_status()
        wait_for(lambda: mqtt.poll() or data_of(messages, DECIDED))
    (recommendation,), (decision,) = data_of(messages, INSPECTED), data_of(messages, DECIDED)
    assert (recommendation["kind"], recommendation["recommended_action"]) == ("recommendation", "hold")
    assert (recommendation["inspection_id"], "action" in recommendation) == (case["id"], False)
    assert (decision["kind"], decision["action"], decision["tracking_number"]) == ("decision", "hold", "PARCEL0001")
    events = [message for message in messages if message.topic in (INSPECTED, DECIDED)]
    assert ([json.loads(one.payload) for one in events], {one.qos for one in events}) == (each.messages(), {1})


def test_nothing_is_lost_when_the_broker_is_killed_or_the_station_restarts(dock, broker):
    with broker.subscribed() as messages:
        with publishing(dock, broker.url) as mqtt:
            ids = [dock.scan(INTACT)["id"]]
            wait_for(lambda: data_of(messages, INSPECTED))
            broker.kill()
            ids += [dock.scan(INTACT)["id"] for _ in range(25)]
            assert waiting(dock, mqtt) >= 25
            broker.start()
            wait_for(lambda: waiting(dock, mqtt) == 0)
        ids.append(dock.scan(INTACT)["id"])
        with publishing(dock, broker.url):
            wait_for(lambda: ids[-1] in [data["inspection_id"] for data in data_of(messages, INSPECTED)])
    assert list(dict.fromkeys(data["inspection_id"] for data in data_of(messages, INSPECTED))) == ids


@pytest.mark.parametrize("end", ["kill", "terminate"])
def test_the_status_is_retained_and_goes_offline_with_the_station(tmp_path, broker, end):
    with broker.subscribed() as messages:
        with command("serve", "--data", tmp_path / "data", "--port", 0, "--mqtt", f"{broker.url}/dock/4") as process:
            wait_for(lambda: messages, 90)
            getattr(process, end)()
            wait_for(lambda: len(messages) == 2)
        assert [(one.topic, one.payload) for one in messages] == [("dock/4/status", s) for s in (b"online", b"offline")]
    with broker.subscribed("later") as messages:
        assert wait_for(lambda: messages)[0].payload == b"offline"


@pytest.mark.filterwarnings("ignore:unclosed <ssl:ResourceWarning")  # paho leaves it to the collector after a failure
def test_tls_works_only_with_a_trusted_certificate(dock, tmp_path, caplog):
    certificate = own_certificate(tmp_path, ["127.0.0.1"])
    with Mosquitto(tmp_path, certificate) as broker, broker.subscribed() as messages:
        with publishing(dock, broker.url) as mqtt:
            dock.scan(INTACT)
            wait_for(lambda: "certificate verify failed" in caplog.text)
            assert (mqtt.connected, messages) == (False, [])
        with publishing(dock, broker.url, certificate):
            assert wait_for(lambda: data_of(messages, INSPECTED))[0]["recommended_action"] == "release"


def test_a_wrong_password_is_logged_without_the_password(dock, broker, caplog):
    caplog.set_level(logging.DEBUG, "parcelscope")
    with publishing(dock, broker.url.replace(PASSWORD, "wr0ng")):
        wait_for(lambda: "refused the connection (Not authorized)" in caplog.text)
    assert "wr0ng" not in caplog.text


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("mqtt://broker", ("broker", 1883, "parcelscope", None, None)),
        (" MQTTS://a:p%40ss@[::1]/site/1/ ", ("::1", 8883, "site/1", "a", "p@ss")),
        ("mqtt://a:p#?/@:x@broker:99", ("broker", 99, "parcelscope", "a", "p#?/@:x")),
    ],
)
def test_addresses(url, expected):
    broker = Broker.parse(url)
    assert (broker.host, broker.port, broker.prefix, broker.user, broker.password) == expected


@pytest.mark.parametrize("url", ["broker", "http://a:hush@b:1", "mqtt://a:hush@b:x", "mqtt://a:hush@", "mqtt://b/#"])
def test_a_bad_address_is_refused_without_being_quoted(url):
    with pytest.raises(StationError, match="looks like mqtt://") as refusal:
        Broker.parse(url)
    assert "hush" not in str(refusal.value)
