"""Audio as recorders, browsers and cameras leave it: read whole, or refused for the right reason."""

import io
import struct

import av
import numpy as np
import pytest
import soundfile
from helpers import needs, noise, run
from scipy.signal import correlate

from phonetk.audio.files import AUDIO_SUFFIXES, audio_duration, channels_from_array, mix_down, read_audio, read_original
from phonetk.errors import PhonetkError

SAMPLES = noise(2)


def encoded(container, subtype="PCM_16", samples=SAMPLES):
    soundfile.write(file := io.BytesIO(), samples, 16000, subtype, format=container)
    return bytearray(file.getvalue())


def write_with_ffmpeg(path, codec, rate=16000, samples=SAMPLES, **options):
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
        frame.rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


@pytest.mark.parametrize("size", [0, 8, 16000, 0xFFFFFFFF])
@pytest.mark.parametrize(
    ("container", "subtype"), [("WAV", "PCM_16"), ("WAV", "PCM_24"), ("WAV", "FLOAT"), ("RF64", "PCM_16")]
)
def test_a_stale_size_loses_nothing(tmp_path, container, subtype, size):
    data = encoded(container, subtype)
    if container == "RF64":
        data[28:36] = struct.pack("<Q", size % 0xFFFFFFFF)
    else:
        data[4:8] = struct.pack("<I", min(size + 36, 0xFFFFFFFF))
        data[data.index(b"data") + 4 : data.index(b"data") + 8] = struct.pack("<I", size)
    (tmp_path / "a.wav").write_bytes(data)
    np.testing.assert_array_equal(read_audio(tmp_path / "a.wav"), SAMPLES)
    np.testing.assert_array_equal(read_audio(tmp_path / "a.wav", span=slice(1.5, 2)), SAMPLES[24000:])


def mono(samples, rate, channel=None):
    return mix_down(channels_from_array(samples, rate), channel, "the array")


def test_a_wav_of_over_4_gb_has_its_whole_length(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", np.zeros((1000, 8)), 192000, "PCM_32")
    with path.open("r+b") as file:
        file.truncate(path.stat().st_size + 2**32)  # sparse
    assert audio_duration(path) == (1000 + 2**32 // 32) / 192000


@pytest.mark.parametrize("tail", [b"LIST" + struct.pack("<I", 200) + bytes(200), b"TAG" + b"x" * 125])
def test_metadata_after_the_samples_is_not_heard(tmp_path, tail):
    (tmp_path / "a.wav").write_bytes(encoded("WAV") + tail)
    np.testing.assert_array_equal(read_audio(tmp_path / "a.wav"), SAMPLES)


@pytest.mark.parametrize(
    ("container", "subtype"),
    [("RF64", "PCM_16"), ("W64", "PCM_16"), ("AU", "PCM_16"), ("CAF", "PCM_16"), ("OGG", "VORBIS"), ("OGG", "OPUS")],
)
def test_truncation_is_noticed(tmp_path, container, subtype):
    data = encoded(container, subtype, noise(8))
    (path := tmp_path / "a").write_bytes(data)
    assert len(read_audio(path)) == 8 * 16000
    path.write_bytes(data[: 2 * len(data) // 3])
    with pytest.raises(PhonetkError, match="truncated"):
        read_audio(path)


def test_two_ogg_streams_one_after_the_other_are_both_read(tmp_path):
    (tmp_path / "a.ogg").write_bytes(encoded("OGG", "VORBIS") + encoded("OGG", "VORBIS"))
    assert audio_duration(tmp_path / "a.ogg") == pytest.approx(4, abs=0.1)


def test_flac_of_unknown_length_and_mp3_inside_wav_are_read(tmp_path):
    data = encoded("FLAC")
    data[21:26] = bytes([data[21] & 0xF0, 0, 0, 0, 0])
    (tmp_path / "a.flac").write_bytes(data)
    np.testing.assert_array_equal(read_audio(tmp_path / "a.flac"), SAMPLES)
    assert audio_duration(write_with_ffmpeg(tmp_path / "a.wav", "mp3")) == pytest.approx(2, abs=0.15)


def test_mu_law_shorten_is_refused_for_what_it_is(tmp_path):
    header = b"NIST_1A\n   1024\nsample_count -i 8000\nsample_coding -s27 ulaw,embedded-shorten-v2.00\nend_head\n"
    (tmp_path / "a.sph").write_bytes(header.ljust(1024) + b"ajkg\2" + bytes(500))
    with pytest.raises(PhonetkError, match="µ-law compressed with shorten"):
        read_audio(tmp_path / "a.sph")


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "aac"), ("a.mov", "aac"), ("a.webm", "libopus"), ("a.mkv", "flac")]
)
def test_the_sound_of_videos_and_browsers_is_audio(tmp_path, name, codec):
    path = write_with_ffmpeg(tmp_path / name, codec)
    assert path.suffix in AUDIO_SUFFIXES and abs(correlate(read_audio(path), SAMPLES).argmax() - len(SAMPLES) + 1) <= 16


@needs("praat")
@pytest.mark.parametrize("rate", [16000, 44100])
@pytest.mark.parametrize("header", ["0", "1"])
def test_an_mp3_is_on_praats_clock(tmp_path, rate, header):
    path = write_with_ffmpeg(tmp_path / "a.mp3", "mp3", rate, write_xing=header)
    (tmp_path / "a.praat").write_text('Read from file: "a.mp3"\nSave as WAV file: "praat.wav"\n')
    run("praat", "--run", tmp_path / "a.praat")
    ours, praats = read_original(path)[0][:, 0], soundfile.read(tmp_path / "praat.wav")[0]
    np.testing.assert_allclose(ours[3000:20000], praats[3000:20000], atol=1e-3)


@pytest.mark.parametrize("kind", [np.int16, np.int32, np.int64])
def test_sixteen_bit_values_in_any_integer_type(kind):
    np.testing.assert_array_equal(mono((SAMPLES * 32768).astype(kind), 16000), SAMPLES)


def test_an_offset_does_not_turn_a_channel_over():
    mixed = mono(np.column_stack([SAMPLES + 0.3, SAMPLES - 0.3]), 16000)
    np.testing.assert_allclose(mixed, SAMPLES, atol=1e-6)
