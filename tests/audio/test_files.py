import av
import numpy as np
import pytest
import soundfile
from helpers import noise

from phonetk.audio import files as audio
from phonetk.audio.files import (
    audio_duration,
    channels_from_array,
    mix_down,
    read_audio,
    read_original,
    wav_subtype,
    write_wav,
)
from phonetk.errors import PhonetkError

SAMPLES = noise(0.5)
FORMATS = [
    ("WAV", "PCM_16"),
    ("WAV", "PCM_24"),
    ("WAV", "PCM_32"),
    ("WAV", "FLOAT"),
    ("NIST", "PCM_16"),
    ("FLAC", "PCM_16"),
    ("AIFF", "PCM_16"),
]


def mono(samples, rate, channel=None):
    return mix_down(channels_from_array(samples, rate), channel, "the array")


def tone(rate):
    time = np.arange(rate) / rate
    return (0.3 * np.sin(2 * np.pi * (200 + 900 * time) * time) * np.hanning(rate)).astype(np.float32)


def write_lossy(path, codec):
    with av.open(str(path), "w") as container:
        container.metadata["title"] = "eee"
        stream = container.add_stream(codec, 44100, layout="mono")
        frame = av.AudioFrame.from_ndarray(tone(44100)[None], "fltp", "mono")
        frame.rate, frame.pts = 44100, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])


@pytest.mark.parametrize(("container", "subtype"), FORMATS)
def test_lossless_formats_read_exactly_and_truncation_is_noticed(tmp_path, container, subtype):
    path = tmp_path / "a é:1.wav"
    soundfile.write(path, SAMPLES, 16000, subtype, format=container)
    np.testing.assert_array_equal(read_audio(path), SAMPLES)
    np.testing.assert_array_equal(read_audio(str(path), span=slice(0.1, 0.2)), SAMPLES[1600:3200])
    write_wav(tmp_path / "copy.wav", *read_original(path), wav_subtype(path))
    np.testing.assert_array_equal(read_audio(tmp_path / "copy.wav"), SAMPLES)
    path.write_bytes(path.read_bytes()[:-3000])
    with pytest.raises(PhonetkError, match="a é:1.wav: truncated"):
        read_audio(path)


@pytest.mark.parametrize("rate", [8000, 44100, 96000])
def test_resampling_keeps_the_clock(tmp_path, rate):
    soundfile.write(tmp_path / "a.wav", tone(rate), rate, "FLOAT")
    np.testing.assert_allclose(read_audio(tmp_path / "a.wav"), tone(16000), atol=1e-3)


@pytest.mark.parametrize(("name", "codec"), [("a.mp3", "mp3"), ("a.m4a", "aac")])
def test_lossy_formats_keep_the_clock(tmp_path, name, codec):
    write_lossy(tmp_path / name, codec)
    praats_delay = 1632 if codec == "mp3" else 0
    samples = read_original(tmp_path / name)[0][praats_delay:, 0]
    np.testing.assert_allclose(samples[:40000], tone(44100)[:40000], atol=0.05)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[: -(tmp_path / name).stat().st_size // 2])
    with pytest.raises(PhonetkError, match="truncated"):
        read_audio(tmp_path / name)


def test_a_tag_in_latin_1_does_not_stop_the_audio(tmp_path):
    write_lossy(path := tmp_path / "a.m4a", "aac")
    clean = read_audio(path)
    path.write_bytes(path.read_bytes().replace(b"eee", "été".encode("latin-1")))
    assert np.array_equal(read_audio(path), clean)


def test_a_compressed_recording_is_decoded_once_for_all_its_segments(tmp_path, monkeypatch):
    write_lossy(path := tmp_path / "a.mp3", "mp3")
    whole, decodes, resampled = read_audio(path), [], audio._resampled
    monkeypatch.setattr(audio, "_resampled", lambda *arguments: decodes.append(1) or resampled(*arguments))
    parts = [read_audio(path, span=slice(start, start + 0.25)) for start in (0, 0.25, 0.5)]
    assert np.array_equal(np.concatenate(parts), whole[:12000]) and len(decodes) == 1


def test_an_absurd_rate_is_refused_before_it_is_resampled(tmp_path):
    soundfile.write(tmp_path / "a.wav", SAMPLES, 1)
    with pytest.raises(PhonetkError, match=r"a\.wav: a rate of 1 Hz"):
        read_audio(tmp_path / "a.wav")


@pytest.mark.parametrize("other", [0, -1, 1])
def test_the_default_mix_survives_a_silent_or_inverted_channel(other):
    for pair in ([SAMPLES, other * SAMPLES], [other * SAMPLES, SAMPLES]):
        np.testing.assert_array_equal(np.abs(mono(np.column_stack(pair), 16000)), np.abs(SAMPLES))


def test_channels_and_integers():
    stereo = (np.column_stack([0 * SAMPLES, SAMPLES]) * 32768).astype(np.int16)
    np.testing.assert_array_equal(mono(stereo, 16000, 2), SAMPLES)
    with pytest.raises(PhonetkError, match="no channel 3"):
        mono(stereo, 16000, 3)


def test_a_wav_scp_entry_may_be_a_command_but_a_path_never_is(tmp_path):
    write_wav(tmp_path / "a.wav", SAMPLES)
    assert audio_duration(f"cat {tmp_path}/a.wav |") == 0.5
    with pytest.raises(FileNotFoundError):
        read_audio(tmp_path / "a.wav |")


@pytest.mark.parametrize("content", [b"", b"just some text\n" * 50])
def test_what_is_not_audio_is_named(tmp_path, content):
    (tmp_path / "a.wav").write_bytes(content)
    with pytest.raises(PhonetkError, match=r"a\.wav: "):
        read_audio(tmp_path / "a.wav")
