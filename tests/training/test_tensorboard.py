import io
import json
from contextlib import suppress
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest
from helpers import TINY, free_port, started, train, wait_for
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import signal_task
from signal_task.analysis.example import example_tokens, run_example
from signal_task.views.charts.heatmap_images import CARD_WIDTH, SHADES, TOP


def test_a_real_tensorboard_serves_curves_the_limit_heatmaps_and_hparams(tmp_path):
    flags = "--pos_enc", "--vocab_size", 2, "--heads", 2, "--heatmaps", 3, "--val_every", 10
    train(tmp_path, *TINY, *flags)
    port = free_port()

    def get(route, **query):
        url = f"http://127.0.0.1:{port}/data/plugin/{route}?{urlencode(query)}"
        with suppress(OSError), build_opener(ProxyHandler({})).open(url) as reply:
            return reply.read() if "Image" in route else json.load(reply)

    server = "-m", "tensorboard.main", "--logdir", tmp_path, "--host", "127.0.0.1", "--port", port
    with started(*server, "--load_fast", "false") as process:

        def points(plugin, tag, run="version_0", last=30):
            def complete():
                found = get(f"{plugin}/{plugin}", run=run, tag=tag) or []
                steps = [p["step"] if plugin == "images" else p[1] for p in found]
                return found if steps[-1:] == [last] else None

            return wait_for(complete, process)

        assert [step for _, step, _ in points("scalars", "accuracy/val")] == [10, 20, 30]
        assert all(
            points("scalars", tag) for tag in ("loss/train", "accuracy/train", "learning_rate")
        )
        limit = points("scalars", "order_blind_reference/loss")
        assert [value for *_, value in limit] == pytest.approx([0.577008] * 2)
        for tag in (
            "position_norms",
            "decoder_attention/input_1",
            "encoder_attention_layer_0_head_1/input_2",
        ):
            images = points("images", tag)
            assert len(images) == 3
            png = get(f"images/individualImage?{images[-1]['query']}&")
            picture = Image.open(io.BytesIO(png))
            assert len(picture.getcolors()) > 20 and picture.width <= CARD_WIDTH
        assert list(get("scalars/tags")) == ["version_0"]

        request = {
            "experimentName": "",
            "sliceSize": 9,
            "allowedStatuses": ["STATUS_UNKNOWN", "STATUS_SUCCESS"],
        }
        (group,) = get("hparams/session_groups", request=json.dumps(request))["sessionGroups"]
        assert group["hparams"]["pos_enc"] == "learned"
        assert {m["name"]["tag"] for m in group["metricValues"]} >= {"loss/val", "accuracy/val"}


def test_a_machines_heatmap_keeps_each_row_of_the_answer(subtraction_run):
    run = signal_task.open_run(subtraction_run)
    example = run_example(run.model, run.task, example_tokens(run.task, None), write=False)
    events = EventAccumulator(str(subtraction_run)).Reload()
    png = events.Images("encoder_attention_layer_0_head_0/input_1")[-1].encoded_image_string
    pixels = np.array(Image.open(io.BytesIO(png)))
    answer = example.self_attention[0][0][-7:]  # Six digits and the borrow are written.
    for row, weights in zip(pixels[TOP + 7 :: 14], answer, strict=False):
        shades = row[row < SHADES][:-10].reshape(len(weights), -1)[:, 0]  # The scale comes last.
        assert shades == pytest.approx(weights * (SHADES - 1), abs=0.51)
    assert pixels.shape[1] <= CARD_WIDTH
