"""Corpora in every layout must give the toy corpus's data directories."""

import shutil

import numpy as np
import pytest
import soundfile
from helpers import ROOT, noise, refusal, run, shell, spoken

from phonetk.audio.files import read_audio, write_wav
from phonetk.corpora.bref import read_bref
from phonetk.corpora.downloads import _unpacked, timit_sample
from phonetk.corpora.folder import read_folder
from phonetk.corpora.records import Recording, read_utterances
from phonetk.errors import PhonetkError
from phonetk.io.config import load_settings
from phonetk.io.ctm import format_ctm, read_ctm
from phonetk.io.data_dir import read_data_dir
from phonetk.io.files import read_pairs, write_text
from phonetk.io.labels import read_phn
from phonetk.io.textgrid import TextGrid, Tier, write_textgrid
from phonetk.io.tsv import read_tsv
from phonetk.segments import Segment


def prepare(recipe, corpus, work, *options, stop=0):
    run(ROOT / f"egs/{recipe}/run.sh", "--corpus", corpus, "--work", work, "--stop-stage", stop, *options)
    return work / "data"


def config(folder, text):
    write_text(folder / "my.yaml", text)
    return "--config", folder / "my.yaml"


def originals(toy):
    return [
        (path.parent.name, path.stem, path, read_phn(path.with_suffix(".phn"), 16000))
        for path in sorted(toy.glob("corpus/*/*.wav"))
    ]


@pytest.mark.parametrize("layout", ["textgrid", "sibling labs", "ctm", "flat", "kaldi"])
def test_layouts(toy, tmp_path, layout):
    corpus, options, ctm = tmp_path / "my corpus", (), ""
    for speaker, name, audio, phones in originals(toy):
        base = {"sibling labs": corpus / speaker / "wav" / name, "flat": corpus / f"{speaker}_{name}"}.get(
            layout, corpus / speaker / name
        )
        write_wav(base.with_suffix(".WAV"), read_audio(audio))
        if layout == "textgrid":
            tiers = [Tier("words", []), Tier("Phones", [phone for phone in phones if phone.label != "sil"])]
            write_textgrid(base.with_suffix(".TextGrid"), TextGrid(0, phones[-1].end, tiers))
        elif layout == "sibling labs":
            write_text(
                corpus / speaker / "lab" / f"{name}.lab",
                ["#\n", *(f"{p.end} 125 {p.label}\n" for p in phones)],
            )
        elif layout == "flat":
            write_text(
                base.with_suffix(".lab"),
                (f"{p.start * 1e7:.0f} {p.end * 1e7:.0f} {p.label}\n" for p in phones),
            )
            options = config(tmp_path, "corpus: {speaker_pattern: '^([a-z]+)_'}")
        else:
            write_text(corpus / "all.ctm", ctm := ctm + format_ctm(f"{speaker}-{name}", phones, 7))
    data = prepare("custom", toy / "data" if layout == "kaldi" else corpus, tmp_path / "work", *options)
    for name in ("train", "test"):
        assert list(read_ctm(data / name / "phones.ctm").values()) == list(
            read_ctm(toy / "data" / name / "phones.ctm").values()
        )
        run(ROOT / "utils/validate_data_dir.sh", data / name)


def test_a_long_recording_is_cut_by_its_utterance_tier(toy, tmp_path):
    parts, phones, cuts, start = [], [], [], 0.0
    for _, name, audio, own in originals(toy)[:10]:
        parts.append(read_audio(audio))
        phones += [phone.shifted(start) for phone in own]
        cuts.append(Segment(start, start := phones[-1].end, name))
    write_wav(tmp_path / "c/Zoé B/long one.wav", np.concatenate(parts))
    write_textgrid(
        tmp_path / "c/Zoé B/long one.TextGrid",
        TextGrid(0, start, [Tier("utterances", cuts), Tier("phones", phones)]),
    )
    (last,) = read_data_dir(prepare("custom", tmp_path / "c", tmp_path / "work") / "test")
    assert last.id == "Zoé_B-long_one-0010"
    np.testing.assert_array_equal(last.samples(), parts[-1])


def test_whispers_features_train_from_the_starters_alignment(starter, toy, tmp_path):
    shutil.copytree(toy / "corpus", tmp_path / "c", ignore=shutil.ignore_patterns("*.phn"))
    options = *config(tmp_path, "hmm: {start: starter}"), "--features", "whisper", "--backend", "native"
    data = prepare("custom", tmp_path / "c", tmp_path / "work", *options, stop=2)
    truth, words = read_ctm(toy / "data/test/phones.ctm"), read_ctm(data.parent / "exp/mono/reference/test.words.ctm")
    errors = [min(abs(word.end - phone.end) for phone in truth[key]) for key in truth for word in words[key]]
    assert np.median(errors) < 0.02


def test_words_and_a_lexicon_train_from_a_flat_start_through_every_stage(toy, tmp_path):
    shutil.copytree(toy / "corpus", tmp_path / "c", ignore=shutil.ignore_patterns("*.phn"))
    write_text(tmp_path / "c/ann/s1.txt", "Tea, zebra!")
    (tmp_path / "c/ann/s2.txt").unlink()
    settings = (
        (ROOT / "egs/toy/conf/toy.yaml")
        .read_text()
        .replace("stop_labels: release", "targets: [x]")
        .replace("  spellings", "  # ")
    )
    options = config(
        tmp_path, settings.replace("elitist:", "elitist:\n  variants: [contexts, jackknife]\n  iterations: 1")
    )
    data = prepare("custom", tmp_path / "c", tmp_path / "work", *options, "--backend", "native", stop=8)
    assert {row["reason"] for row in read_tsv(data / "left_out.tsv")} == {
        "no transcript",
        "not in the lexicon: zebra",
    }
    truth, words = (
        read_ctm(toy / "data/test/phones.ctm"),
        read_ctm(data.parent / "exp/mono/reference/test.words.ctm"),
    )
    errors = [min(abs(word.end - phone.end) for phone in truth[key]) for key in truth for word in words[key]]
    assert len(errors) == 42 and np.median(errors) < 0.025
    assert "model-labelled" in (data.parent / "exp/report/index.html").read_text()
    assert (data.parent / "exp/elitist/jackknife/decode_test/hyp.ctm").exists()


def test_timed_and_untimed_recordings_train_together(toy, tmp_path):
    shutil.copytree(toy / "corpus", tmp_path / "c", ignore=shutil.ignore_patterns("s[2-6].phn"))
    data = prepare("toy", tmp_path / "c", tmp_path / "work", "--backend", "native", stop=2)
    assert not read_tsv(data / "left_out.tsv")
    truth, reference = read_ctm(toy / "data/train/phones.ctm"), read_ctm(data.parent / "exp/mono/reference/train.ctm")
    assert reference.keys() == truth.keys() and reference["ann-s1"] == truth["ann-s1"]
    errors = [min(abs(phone.start - true.start) for true in truth[key]) for key in truth for phone in reference[key]]
    assert np.median(errors) < 0.015


@pytest.mark.parametrize(
    ("name", "labels", "text"),
    [
        ("anna", "a b|c d", "a b"),
        ("words", "the|cat", "the cat"),
        ("anna", "t|ɑ", None),
        ("anna", "cat|dog", ""),
        ("vot", "p|t", ""),
    ],
)
def test_a_lone_tier_is_phones_only_if_it_looks_like_them(tmp_path, name, labels, text):
    first, second = labels.split("|")
    write_wav(tmp_path / "a.wav", noise(1))
    write_textgrid(tmp_path / "a.TextGrid", TextGrid(0, 1, [Tier(name, spoken(first, 0.5, second, 1))]))
    recording = Recording("s", "a", str(tmp_path / "a.wav"), tmp_path / "a.TextGrid")
    if text == "":
        with pytest.raises(PhonetkError, match="set corpus.phone_tier"):
            read_utterances(recording, load_settings().corpus)
    else:
        utterance = read_utterances(recording, load_settings().corpus)[0]
        assert (utterance.text, bool(utterance.phones)) == (text, text is None)


def test_segments_may_overshoot_and_name_a_channel(tmp_path):
    write_wav(tmp_path / "a.wav", np.column_stack([noise(1, 1), right := noise(1, 2)]))
    tables = {"wav.scp": f"r {tmp_path}/a.wav", "segments": "s-u r 0.5 1.4 1", "utt2spk": "s-u s", "spk2utt": "s s-u"}
    for name, line in tables.items():
        write_text(tmp_path / name, line + "\n")
    run(ROOT / "utils/validate_data_dir.sh", tmp_path)
    np.testing.assert_array_equal(read_data_dir(tmp_path)[0].samples(), right[8000:])
    (recording,) = read_folder(tmp_path, load_settings().corpus).recordings
    assert (recording.channel, read_utterances(recording, load_settings().corpus)[0].span) == (2, (0.5, 1.0))


def test_brefs_second_microphone_is_named_and_not_used(tmp_path):
    for name in ("B0F/mic1/p1.wav", "B0F/mic2/p1.wav", "B1M/p1.wv1", "B1M/p1.wv2"):
        write_wav(tmp_path / name, noise(1))
        write_text(tmp_path / name[:3] / "p1.txt", "oui")
    corpus = read_bref(tmp_path, load_settings().corpus)
    assert [(r.speaker, r.label_file.parent.name, r.channel) for r in corpus.recordings] == [
        ("B0F", "B0F", 1),
        ("B1M", "B1M", 1),
    ]
    assert sorted(corpus.left_out) == [str(tmp_path / "B0F/mic2/p1.wav"), str(tmp_path / "B1M/p1.wv2")]


def test_a_training_map_is_applied_once(tmp_path):
    (tmp_path / "ref").write_text("u a b\n")
    (tmp_path / "hyp").write_text("u b c\n")
    options = config(tmp_path, "phones: {training_map: {a: b, b: c}}")
    assert run("phonetk", "score-per", tmp_path / "ref", tmp_path / "hyp", *options).startswith("%PER 0.00")


def test_a_corpus_without_stops_runs_the_rest(toy, tmp_path):
    settings = (
        (ROOT / "egs/toy/conf/toy.yaml")
        .read_text()
        .replace("closure: [cl]", "stop: [x]")
        .replace("elitist:", "elitist:\n  iterations: 1")
    )
    prepare("custom", toy / "corpus", tmp_path, *config(tmp_path, settings), "--backend", "native", stop=8)
    systems = {row["system"] for row in read_tsv(tmp_path / "exp/results.tsv")}
    assert {"final", "fricative-vowel"} <= systems and "linear" not in systems
    run("phonetk", "annotate", tmp_path / "exp/final", toy / "corpus/eve/s1.wav", "--out", tmp_path / "out")


@pytest.mark.parametrize("case", [str.upper, str.lower])
def test_full_timit_has_its_standard_sets(tmp_path, case):
    for folder in (
        "train/dr1/fcjf0",
        "train/dr2/mabc0",
        "test/dr1/mdab0",
        "test/dr4/fadg0",
        "test/dr4/mlll0",
        "test/dr2/mzzz0",
    ):
        (base := tmp_path / "timit" / case(folder)).mkdir(parents=True)
        for name in ("sa1", "sx2", "si3"):
            soundfile.write(base / case(f"{name}.wav"), noise(0.5), 16000, "PCM_16", format="NIST")
            write_wav(base / (case(f"{name}.wav") + ".wav"), noise(0.5))
            write_text(base / case(f"{name}.phn"), "0 2000 h#\n2000 3000 q\n3000 6000 ux\n6000 7900 h#\n")
    data = prepare("timit", tmp_path / "timit", tmp_path / "work")
    speakers = {name: " ".join(read_pairs(data / name / "spk2utt")) for name in ("train", "dev", "test", "test_dr4")}
    assert speakers == {
        "train": "fcjf0 mabc0",
        "dev": "fadg0",
        "test": "mdab0 mlll0",
        "test_dr4": "fadg0 mlll0",
    }
    assert read_pairs(data / "dev/text") == {f"fadg0-{name}": "sil uw sil" for name in ("sa1", "si3", "sx2")}
    assert len((data / "lang/phones.txt").read_text().split()) == 48
    write_text(base / case("sx2.phn"), "0 7900 zz\n")
    assert "unknown phone: zz" in refusal(ROOT / "egs/timit/run.sh", "--work", tmp_path / "work")


def test_the_sample_is_taken_from_an_nltk_data_directory(tmp_path, monkeypatch):
    (tmp_path / "corpora/timit").mkdir(parents=True)
    monkeypatch.setenv("NLTK_DATA", str(tmp_path))
    assert timit_sample() == tmp_path / "corpora/timit"


def test_a_french_tree_with_sphere_audio_and_mixed_encodings(tmp_path):
    pytest.importorskip("phonemizer")
    sentences = ["L'été, à 2 heures.", "Il a vu Paris.", "Où est-il ?", "Ça gèle."]
    for speaker, encoding in (("B0F", "latin-1"), ("B1M", "utf-8"), ("B2F", "utf-8")):
        for number, sentence in enumerate(sentences):
            for kind in ("speech", "text"):
                (tmp_path / "bref" / kind / speaker).mkdir(parents=True, exist_ok=True)
            soundfile.write(tmp_path / f"bref/speech/{speaker}/p{number}.sph", noise(2), 16000, "PCM_16", format="NIST")
            (tmp_path / f"bref/text/{speaker}/p{number}.txt").write_bytes(sentence.encode(encoding))
    data = prepare("bref", tmp_path / "bref", tmp_path / "work")
    text = read_pairs(data / "train/text") | read_pairs(data / "test/text")
    assert text["B0F-p0"] == text["B1M-p0"] == "l'été à deux heures" and len(text) == 9
    assert [row["reason"] for row in read_tsv(data / "left_out.tsv")] == ["proper nouns: Paris"] * 3


def test_data_directory_tools(toy, tmp_path):
    shutil.copytree(toy / "data/train", tmp_path / "all")
    utils = ROOT / "utils"
    shell(f"{utils}/split_data.sh all 2; {utils}/combine_data.sh again all/split2/2 all/split2/1", tmp_path)
    for name in ("utt2spk", "spk2utt", "wav.scp", "feats.scp", "phones.ctm", "text"):
        assert (tmp_path / "again" / name).read_bytes() == (tmp_path / "all" / name).read_bytes()
    shell(
        f"{utils}/subset_data_dir.sh all few --speakers bob,cat --first 7; sort -r -o few/wav.scp few/wav.scp",
        tmp_path,
    )
    assert "wav.scp: not sorted" in refusal(utils / "validate_data_dir.sh", tmp_path / "few")
    assert "dropped bob-s1: not in text" in shell(f"sed -i 1d few/text; {utils}/fix_data_dir.sh few", tmp_path)
    assert "6 utterances by 2 speakers" in run(utils / "validate_data_dir.sh", tmp_path / "few")


def test_a_python_that_cannot_unpack_safely_says_so(monkeypatch, tmp_path):
    monkeypatch.delattr("tarfile.data_filter", raising=False)
    with pytest.raises(PhonetkError, match="a.tar.gz: unpacking it safely"):
        _unpacked(tmp_path / "a.tar.gz", tmp_path)
