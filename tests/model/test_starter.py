"""The shipped networks on real speech that they never heard, and transcripts that do not match it."""

import gc
import itertools
import os

import numpy as np
import pytest
from helpers import Sentence, in_a_row, refusal, run

from phonetk.audio.files import write_wav
from phonetk.features.whisper import WEIGHTS, Encoder, mel_power
from phonetk.io.hub import whisper_folder
from phonetk.io.tsv import read_tsv
from phonetk.model import Model, Segment
from phonetk.recogniser.interface import Hearing


def share_placed(annotation, truth):
    return np.mean(
        [any(w.label == word.label and abs(w.start - word.start) < 0.1 for w in annotation.words) for word in truth]
    )


def test_the_encoder_is_transformers(starter, sentences, monkeypatch):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    monkeypatch.setattr("phonetk.precision.has_bfloat16", lambda: False)
    folder = whisper_folder("base", [WEIGHTS, "config.json"])
    samples = np.pad(sentences[0].samples, (0, 480000 - len(sentences[0].samples)))
    mels = transformers.WhisperFeatureExtractor()(samples, sampling_rate=16000).input_features[0]
    decades = np.log10(np.maximum(mel_power(samples)[:3000], 1e-10))
    np.testing.assert_allclose((np.maximum(decades, decades.max() - 8) + 4) / 4, mels.T, atol=2e-3)
    with torch.no_grad():
        encoder = transformers.WhisperModel.from_pretrained(folder).encoder.float()
        theirs = torch.nn.functional.layer_norm(
            encoder(torch.from_numpy(mels[None]), output_hidden_states=True).hidden_states[2][0], [512]
        )
    np.testing.assert_allclose(Encoder(folder, [2]).window(np.ascontiguousarray(mels.T)), theirs.numpy(), atol=5e-3)


def test_vots_are_near_the_transcribers(model, sentences):
    whole = in_a_row(*sentences)
    pairs = zip(whole.phones, whole.phones[1:], strict=False)
    releases = [stop for stop, after in pairs if stop.label in ("p", "t", "k") and after.label[0] in "aeiou"]
    events = model.annotate(
        whole.audio, windows=[Segment(r.start - 0.03, r.end + 0.02, "any") for r in releases]
    ).events
    errors = [
        abs((event.vot or 0) - (release.end - release.start)) for event, release in zip(events, releases, strict=True)
    ]
    assert len(errors) >= 10 and np.mean(np.array(errors) <= 0.0101) >= 0.7


def test_a_voice_bar_before_a_burst_is_a_lead_and_hum_is_not(model, sentences):
    sentence, release = next(
        (s, p)
        for s in sentences
        for p, after in zip(s.phones, s.phones[1:], strict=False)
        if p.label == "d" and after.label[0] in "aeiou"
    )
    rest = sentence.samples[round((release.start - 0.002) * 16000) :][:6000]
    quiet, time = np.random.default_rng(0).normal(0, rest.std() / 300, 4800), np.arange(4800 + len(rest)) / 16000
    bar = (
        rest.std()
        / 3
        * (np.sin(2 * np.pi * 190 * time) + 0.2 * np.sin(2 * np.pi * 380 * time))
        * np.clip((time - 0.2) / 0.015, 0, 1)
        * (time < 0.3)
    )

    def vot(added):
        return (
            model.annotate((np.concatenate([quiet, rest]) + added, 16000), windows=[Segment(0.15, 0.36, "x")])
            .events[0]
            .vot
        )

    assert vot(bar) == pytest.approx(-0.1, abs=0.02)
    assert 0 < vot(rest.std() / 5 * np.sin(2 * np.pi * 50 * time)) == pytest.approx(vot(0), abs=0.003)


def test_typed_phones_come_back_as_typed(starter, sentences):
    typed = ["p'", "a:", "t͡ɬʼ", "ǀ", "ɔ̃˥", "kʷ"]
    tokens = starter.align((sentences[0].samples[:16000], 16000), " ".join(typed), phones=True).tokens
    assert [token.phone for token in tokens if token.phone != "sil"] == typed


def test_only_the_inventory_is_recognised(starter, sentences):
    tokens = Model.load("starter", inventory=["a", "i", "sː", "n", "tʰ"]).annotate(sentences[0].audio).tokens
    assert {"sː", "i"} <= {token.phone for token in tokens} <= {"a", "i", "sː", "n", "tʰ", "sil"}


def test_untranscribed_speech_and_music_move_no_word(starter, sentences):
    time = np.arange(8000) / 16000
    notes = np.concatenate(
        [sum(np.sin(2 * np.pi * hertz * k * time) / k for k in range(1, 7)) for hertz in (196, 247, 294) * 3]
    )
    music = Sentence((notes * sentences[0].samples.std() / notes.std()).astype(np.float32), [], [])
    whole = in_a_row(
        sentences[0], music, sentences[1], Sentence(in_a_row(*sentences[2:5]).samples, [], []), sentences[5]
    )
    aligned = starter.align(whole.audio, whole.text)
    assert share_placed(aligned, whole.words) > 0.9 and aligned.untranscribed and not aligned.not_found


def test_words_never_said_are_not_found(starter, sentences):
    whole = in_a_row(*sentences[:2])
    aligned = starter.align(
        whole.audio, f"ANNA: (coughs) {sentences[0].text}. {sentences[4].text}. “{sentences[1].text}”"
    )
    assert share_placed(aligned, whole.words) > 0.9 and len(aligned.not_found) == 1
    assert {word.speaker for word in aligned.word_rows} == {"ANNA"} and len(aligned.words) <= len(whole.words) + 1


ELAN = """<?xml version="1.0" encoding="UTF-8"?><ANNOTATION_DOCUMENT VERSION="3.0"><HEADER/><TIME_ORDER>
<TIME_SLOT TIME_SLOT_ID="ts1" TIME_VALUE="0"/><TIME_SLOT TIME_SLOT_ID="ts2" TIME_VALUE="2000"/></TIME_ORDER>
<TIER LINGUISTIC_TYPE_REF="t" TIER_ID="Anna"><ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a1" TIME_SLOT_REF1="ts1" TIME_SLOT_REF2="ts2">
<ANNOTATION_VALUE>{}</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER></ANNOTATION_DOCUMENT>"""


@pytest.mark.parametrize(
    ("suffix", "form"),
    [
        (".eaf", ELAN),
        (".srt", "\ufeff1\r\n00:00:00,300 --> 00:00:02,300\r\nANNA: <i>{}</i>\r\n"),
        (".vtt", "WEBVTT\n\nNOTE not said\n\nintro\n00:00.000 --> 00:02.000 align:start\n<v Anna>{}\n"),
    ],
)
def test_transcript_files(starter, sentences, tmp_path, suffix, form):
    sentence = min(sentences, key=lambda sentence: len(sentence.samples))
    (tmp_path / f"a{suffix}").write_text(form.format(sentence.text), newline="")
    rows = starter.align(sentence.audio, tmp_path / f"a{suffix}").word_rows
    assert " ".join(row.word for row in rows) == sentence.text and {row.speaker.title() for row in rows} == {"Anna"}


def test_aligning_leaves_no_scores_for_the_garbage_collector(starter, sentences):
    def hearings():
        return sum(type(held) is Hearing for held in gc.get_objects())

    starter.align(sentences[0].audio, sentences[0].text)  # imports hold on to the frames of the first call
    gc.collect()
    gc.disable()
    try:
        before = hearings()
        starter.align(sentences[0].audio, sentences[0].text)
        assert hearings() == before
    finally:
        gc.enable()


def test_whisper_supplies_words_but_invents_none(starter, sentences):
    assert share_placed(starter.transcribe(sentences[2].audio), sentences[2].words) > 0.6
    assert not starter.transcribe((np.random.default_rng(0).normal(0, 1e-4, 160000), 16000)).words


def test_a_long_recording_is_aligned_and_measured_alike_on_any_number_of_cores(starter, sentences, tmp_path):
    whole = in_a_row(*sentences * 7)
    assert len(whole.samples) > 150 * 16000
    write_wav(tmp_path / "long.wav", whole.samples)
    (tmp_path / "long.txt").write_text(whole.text)
    for jobs, command in itertools.product("12", ("align", "measure")):
        run("phonetk", command, "starter", tmp_path / "long.wav", "--nj", jobs, "--out", tmp_path / jobs)
    for table in ("tokens.tsv", "words.tsv", "measures.tsv"):
        assert (tmp_path / "1" / table).read_text() == (tmp_path / "2" / table).read_text()
    assert len(read_tsv(tmp_path / "1/words.tsv")) == len(whole.words)


def test_a_long_recording_has_no_seams_on_any_number_of_cores(final, sentences, tmp_path):
    piece = in_a_row(*sentences).samples[:320000]
    write_wav(tmp_path / "long.wav", np.tile(piece, 8))
    for jobs in "12":
        run("phonetk", "annotate", final, tmp_path / "long.wav", "--nj", jobs, "--out", tmp_path / jobs)
    assert (tmp_path / "1/tokens.tsv").read_text() == (tmp_path / "2/tokens.tsv").read_text()
    rows = read_tsv(tmp_path / "1/tokens.tsv")
    assert [row["end"] for row in rows[:-1]] == [row["start"] for row in rows[1:]]
    assert [int(row["token"]) for row in rows] == list(range(1, len(rows) + 1))
    times = np.array([float(row["time"]) for row in read_tsv(tmp_path / "1/events.tsv")])
    inside, across = (times[(times > middle - 10) & (times < middle + 10)] - middle for middle in (60, 120))
    np.testing.assert_allclose(across, inside, atol=0.002)


def test_offline_one_line_says_what_to_do(recordings, tmp_path):
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "PHONETK_CACHE": str(tmp_path)}
    assert "PHONETK_WHISPER" in refusal(
        "phonetk", "annotate", "starter", recordings, "--out", tmp_path / "o", env=offline
    )
