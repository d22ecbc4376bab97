"""Files as encoders, taggers, phones and `cat` leave them."""

import io
import os
import re
import struct
import subprocess
import sys
import tracemalloc

import av
import numpy as np
import pytest
import soundfile

import houghchip as hc
from houghchip.audio import AudioError, Recording, is_audio, recording
from houghchip.audio.decoding import piped_blocks
from houghchip.audio.live import blocks_of
from houghchip.audio.recording import readable_part

RATE = 48000
TIME = np.arange(3 * RATE) / RATE
#: Noise, then a tone, so that a variable bit rate varies.
SOUND = 0.4 * np.sin(2 * np.pi * 440 * TIME) + np.random.default_rng(0).normal(
    0, 0.03, len(TIME)
) * (TIME < 0.5)
ID3V2 = b"ID3\3\0\0\0\0\1\0" + b"\xff\xfb\x90\0" * 32
ID3V1 = b"TAG" + b"caf\xe9".ljust(125, b"\0")
APE_FOOTER = b"APETAGEX" + struct.pack("<IIII8x", 2000, 32, 0, 0)
#: A container and a codec, by FFmpeg's names, and the options of the container.
KINDS = {
    "mp3": ("mp3", "libmp3lame", {}),
    "headerless mp3": ("mp3", "libmp3lame", {"write_xing": "0"}),
    "mp3 in wav": ("wav", "libmp3lame", {}),
    "mp2": ("mp2", "mp2", {}),
    "m4a": ("ipod", "aac", {}),
    "fragmented m4a": ("mp4", "aac", {"movflags": "empty_moov", "frag_duration": "500000"}),
    "alac": ("ipod", "alac", {}),
    "alac in caf": ("caf", "alac", {}),
    "3gp": ("3gp", "aac", {}),
    "adts": ("adts", "aac", {}),
    "webm": ("webm", "libopus", {}),
    "live webm": ("webm", "libopus", {"live": "1"}),
    "wma": ("asf", "wmav2", {}),
    "opus": ("ogg", "libopus", {}),
    "flac": ("flac", "flac", {}),
    "flac in ogg": ("ogg", "flac", {}),
    "wav": ("wav", "pcm_s16le", {}),
    "rf64": ("wav", "pcm_s16le", {"rf64": "always"}),
    "caf": ("caf", "pcm_s16be", {}),
}
#: Nothing can be decoded of these once their end is gone.
INDEX_AT_THE_END = ["m4a", "alac", "3gp", "alac in caf"]


def encode(kind, sound=SOUND, rate=RATE, *, video=False):
    """The bytes of a file of `sound`, which is mono or (channels, frames)."""
    container, codec, options = KINDS[kind] if isinstance(kind, str) else kind
    planes, file = np.atleast_2d(sound).astype(np.float32), io.BytesIO()
    layout = {1: "mono", 2: "stereo", 6: "5.1"}[len(planes)]
    with av.open(file, "w", container, options=options) as output:
        if video:
            film = output.add_stream("mpeg4", rate=1, width=32, height=32)
        track = output.add_stream(codec, rate=rate, layout=layout, bit_rate=64000 * len(planes))
        if video:
            output.mux([*film.encode(av.VideoFrame(32, 32, "yuv420p")), *film.encode()])
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(planes), "fltp", layout)
        frame.rate, frame.pts = rate, 0
        output.mux([*track.encode(frame), *track.encode()])
    return file.getvalue()


@pytest.fixture
def read(tmp_path, capfd):
    """Reads bytes as a file, by default under a suffix that is wrong. Decoders must be silent."""

    def read(content, name="sound.WAV"):
        (tmp_path / name).write_bytes(content)
        return Recording(tmp_path / name)

    yield read
    assert capfd.readouterr().err == ""


def assert_is_the_sound(found, times=1):
    assert 3 * times - 0.05 < found.seconds < 3.08 * times
    end = found.signal(RATE)[-RATE : -RATE // 2]
    assert np.abs(np.fft.rfft(end)).argmax() == 220
    assert end.std() == pytest.approx(0.4 / 2**0.5, rel=0.1)


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_is_read_whole_and_the_same_in_blocks(read, kind, monkeypatch):
    whole = read(encode(kind))
    assert_is_the_sound(whole)
    monkeypatch.setattr(recording, "KEPT_FRAMES", 0)
    monkeypatch.setattr("houghchip.audio.decoding.BLOCK", 1000)
    assert np.array_equal(read(encode(kind)).signal(RATE), whole.signal(RATE))


@pytest.mark.parametrize("kind", ["mp3", "m4a", "webm", "opus"])
def test_the_encoder_delay_is_left_out(read, kind):
    error = read(encode(kind)).signal(RATE)[RATE : 2 * RATE] - SOUND[RATE : 2 * RATE]
    assert error.std() < 0.1  # a delay of one AAC frame would leave 0.5


@pytest.mark.parametrize("codec", ["alac", "pcm_s16le", "pcm_s24be", "pcm_f32le"])
def test_lossless_tracks_give_their_samples_beside_a_film(read, codec):
    stereo = np.rint(np.stack([SOUND, SOUND[::-1]]) * 32768) / 32768
    found = read(encode(("mov", codec, {}), stereo, video=True))
    assert np.array_equal(found.signal(RATE), Recording(stereo, RATE).signal(RATE))


def test_amr_and_surround_sound(read):
    amr = read(b"#!AMR\n" + 150 * (b"\x3c" + bytes(range(31))))  # frames of 20 ms
    assert (amr.rate, round(amr.seconds, 1)) == (8000, 3)
    assert read(encode("m4a", np.tile(SOUND, (6, 1)))).signal(RATE).std() > 0.2


@pytest.mark.parametrize("kind", ["mp3", "headerless mp3", "flac", "wav", "opus", "m4a", "adts"])
def test_tags_change_nothing(read, kind):
    content = encode(kind)
    assert read(ID3V2 + content + ID3V1).fingerprint() == read(content).fingerprint()


@pytest.mark.parametrize("kind", ["mp3", "headerless mp3"])
@pytest.mark.parametrize(
    "end",
    [bytes(5000), b"\xff" * 5000, b"Title\0x" + APE_FOOTER, b"LYRICSBEGIN000011LYRICS200" + ID3V1],
    ids=["zeros", "ones", "ape", "lyrics"],
)
def test_what_follows_an_mp3_changes_nothing(read, kind, end):
    content = encode(kind)
    assert read(content + end).fingerprint() == read(content).fingerprint()


@pytest.mark.parametrize("kind", ["mp3", "headerless mp3", "opus", "flac", "wav", "m4a", "webm"])
def test_joined_files_are_read_one_after_the_other(read, kind):
    content = encode(kind)
    assert np.array_equal(read(2 * content).signal(RATE), np.tile(read(content).signal(RATE), 2))


@pytest.mark.parametrize("kind", ["mp3", "opus", "adts"])
def test_joined_files_may_differ_in_rate_and_channels(read, kind):
    found = read(encode(kind, SOUND[::3], 16000) + encode(kind, [SOUND, SOUND]))
    assert found.rate == RATE and len(found.signal(RATE)) == found.frames
    assert_is_the_sound(found, times=2)


@pytest.mark.parametrize("stated", [0, 20000])
def test_a_wav_whose_recorder_was_switched_off_is_read_whole(read, stated):
    content = encode("wav")
    size = content.index(b"data") + 4
    stale = content[:size] + struct.pack("<I", stated) + content[size + 4 :] + b"\1"
    assert read(stale).fingerprint() == read(content).fingerprint()


@pytest.mark.parametrize("kind", sorted(set(KINDS) - {"headerless mp3", "mp2"}))
@pytest.mark.parametrize("share", [0.3, 0.67, 0.95])
def test_a_cut_off_file_is_never_read_in_part(read, kind, share):
    content = encode(kind)
    with pytest.raises(AudioError, match="cut off"):
        read(content[: int(share * len(content)) | 1])


@pytest.mark.parametrize("kind", sorted(set(KINDS) - {"headerless mp3", "mp2", *INDEX_AT_THE_END}))
def test_a_cut_off_file_is_heard_up_to_the_cut_and_then_refused(tmp_path, capfd, kind):
    content, heard = encode(kind, np.tile(SOUND, 3)), []
    (tmp_path / "whole").write_bytes(content)
    (tmp_path / "cut").write_bytes(content[: int(0.9 * len(content)) | 1])
    with pytest.raises(AudioError, match="cut off"):
        heard.extend(block.samples[:, 0] for block in blocks_of(tmp_path / "cut"))
    with pytest.raises(AudioError, match="cut off"), readable_part(tmp_path / "cut") as part:
        assert np.array_equal(part.signal(part.rate), np.concatenate(heard))
    # Up to a second is in the Ogg page or the fragment that was cut.
    assert 7 < part.seconds < 8.6
    whole = Recording(tmp_path / "whole").signal(part.rate)
    sound = np.concatenate(heard)[: 7 * part.rate]
    assert np.abs(sound - whole[: len(sound)]).max() < 0.01
    assert capfd.readouterr().err == ""


def test_so_is_an_aiff_file_that_had_tags_after_its_audio(save):
    path = save("a.aiff", SOUND, RATE)
    content = path.read_bytes() + b"ID3 \0\0\0\x40" + bytes(64)
    path.write_bytes(b"FORM" + struct.pack(">I", len(content) - 8) + content[8 : len(content) // 2])
    with pytest.raises(AudioError, match="cut off"), readable_part(path) as part:
        pass
    assert part.seconds == pytest.approx(1.5, abs=0.01)


def test_a_cut_between_frames_or_pages_is_seen(read):
    opus, mp3 = encode("opus"), encode("mp3")
    for content in opus[: opus.rindex(b"OggS")], opus[: opus.rindex(b"OggS")] + opus, mp3[:-192]:
        with pytest.raises(AudioError, match="cut off"):
            read(content)


@pytest.mark.parametrize("kind", ["mp3", "headerless mp3", "m4a", "webm", "flac", "flac in ogg"])
def test_a_damaged_file_is_refused(read, kind):
    content, noise = bytearray(encode(kind)), np.random.default_rng(0).bytes(2000)
    content[len(content) // 2 : len(content) // 2 + len(noise)] = noise
    with pytest.raises(AudioError, match="damaged"):
        read(content)


@pytest.mark.parametrize(
    "name", ["concat:a|b.m4a", "take%03d.m4a", "no suffix", "a.raw", os.fsdecode(b"caf\xe9.m4a")]
)
@pytest.mark.parametrize("kind", ["m4a", "wav"])
def test_a_name_is_only_a_name(read, name, kind):
    assert_is_the_sound(read(encode(kind), name))


def test_metadata_need_not_be_utf8(read):
    content = encode("webm")
    assert b"Lavf" in content
    assert_is_the_sound(read(content.replace(b"Lavf", b"caf\xe9")))


@pytest.mark.parametrize(
    "script",
    [
        b"ffconcat version 1.0\nfile other.aac\n",
        b"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\nother.aac\n#EXT-X-ENDLIST\n",
    ],
)
@pytest.mark.parametrize("front", [b"", ID3V2])
def test_a_playlist_is_not_followed(read, script, front, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert_is_the_sound(read(encode("adts"), "other.aac"))
    with pytest.raises(AudioError, match="not audio"):
        read(front + script, "song.m4a")


def test_a_long_mp3_is_read_in_flat_memory(read):
    long = read(40 * encode("headerless mp3"))
    tracemalloc.start()
    count = sum(map(len, long.chunks(RATE)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == long.frames > 120 * RATE and peak < count


def test_ffmpeg_is_not_loaded_for_a_wav(save):
    script = "import sys, houghchip; houghchip.load(sys.argv[1]); sys.exit('av' in sys.modules)"
    subprocess.run([sys.executable, "-c", script, save("a.wav", SOUND)], check=True)


def test_files_that_decoders_cut_short_are_read_whole(data_dir):
    paths = [p for p in (data_dir / "formats" / "whole").iterdir() if p.suffix != ".md"]
    assert len(paths) >= 10
    for path in paths:
        assert len(hc.load(path)) / 44100 == pytest.approx(6, abs=0.15), path.name
    vbr = data_dir / "formats" / "whole" / "vbr.mp3"
    assert np.abs(Recording(vbr).signal(44100) - soundfile.read(vbr)[0]).max() < 1e-4


@pytest.mark.parametrize("command", ["classify", "segment", "compare"])
def test_the_commands_take_every_ordinary_file(cli, data_dir, command):
    paths = [p for p in (data_dir / "formats").rglob("*") if is_audio(p)]
    assert len(paths) >= 48
    for path in paths:
        result = cli(command, path)
        assert result.exit_code == 0 or Recording(path).seconds < 0.5, (path.name, result.output)
        assert "cut off" not in result.output


@pytest.mark.parametrize("kind", ["headerless mp3", "m4a"])
def test_lossy_copies_of_notes_keep_their_labels(read, demo_notes, kind):
    model = hc.load_model()
    same = [
        model.classify(read(encode(kind, *soundfile.read(path)))).label
        == model.classify(Recording(path)).label
        for path in demo_notes
    ]
    assert sum(same) >= len(same) - 1


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize(
    "container, subtype, endian",
    [
        *((name, "PCM_16", "FILE") for name in ("NIST", "VOC", "AVR", "SVX", "HTK", "CAF")),
        *(("MAT4", kind, end) for kind in ("PCM_16", "DOUBLE") for end in ("LITTLE", "BIG")),
        *(("MAT5", "FLOAT", end) for end in ("LITTLE", "BIG")),
        ("NIST", "ULAW", "FILE"),
        ("VOC", "PCM_U8", "FILE"),
        ("WAV", "PCM_16", "BIG"),
    ],
)
def test_rare_formats_are_read_whole_or_not_at_all(read, container, subtype, endian, channels):
    sound = np.tile(SOUND[:16000, None], 1 if container in ("SVX", "HTK") else channels)
    soundfile.write(file := io.BytesIO(), sound, 8000, subtype, endian, container)
    content = file.getvalue()
    samples = np.concatenate([block.samples for block in read(content).channels()])
    assert np.array_equal(samples, soundfile.read(io.BytesIO(content), always_2d=True)[0])
    for share in 0.3, 0.67, 0.99:
        with pytest.raises(AudioError, match="cut off"):
            read(content[: int(share * len(content))])


def layer_1(frames):
    """MPEG Layer I at 48 kHz and 384 kbit/s, mono, with a constant in its lowest band."""
    allocation, scale_factor, samples = "0011" + 31 * "0000", "000110", 12 * "1100"
    bits = (allocation + scale_factor + samples).ljust(380 * 8, "0")
    return frames * (b"\xff\xff\xc4\xc0" + int(bits, 2).to_bytes(380))


def test_mpeg_layer_1(read):
    found = read(content := layer_1(375))
    expected = soundfile.read(io.BytesIO(content))[0]
    assert found.seconds == 3 and expected.std() + abs(expected.mean()) > 0.1
    assert np.abs(found.signal(RATE) - expected).max() < 1e-3
    with pytest.raises(AudioError, match="damaged"):
        read(content[:50_000] + 1000 * b"x" + content[51_000:])


@pytest.mark.parametrize("kind", ["mp3", "headerless mp3"])
@pytest.mark.parametrize("rate", [44100, RATE])
def test_an_mp3_in_free_format(read, rate, kind):
    """At 44.1 kHz some frames are a byte longer, so the first does not tell how many there are."""
    content = encode(kind, rate=rate)
    header = rb"\xff\xfb([\x50\x52\x54])(?=[\xc0\xc4])"  # of mono at 64 kbit/s
    free = re.sub(header, lambda found: b"\xff\xfb%c" % (found[1][0] & 15), content)
    found, expected = read(free).signal(rate), read(content).signal(rate)
    assert free != content and len(found) == len(expected) and abs(found - expected).max() < 1e-3
    with pytest.raises(AudioError, match="damaged"):
        read(free[:9000] + 1000 * b"x" + free[10_000:])


def test_zeros_before_an_mp3_change_nothing(read):
    content = encode("mp3")
    assert read(bytes(200_000) + content).fingerprint() == read(content).fingerprint()


@pytest.mark.parametrize("filling", [bytes, np.random.default_rng(0).bytes], ids=["zeros", "noise"])
@pytest.mark.parametrize("size", [2000, 7000])
def test_a_wma_with_a_hole_is_refused(read, filling, size):
    content = bytearray(encode("wma"))
    content[12_000 : 12_000 + size] = filling(size)
    with pytest.raises(AudioError, match="damaged"):
        read(content)


def film(container, codec, *tracks, seconds=14):
    """The bytes of a video. Each audio track is a dictionary from a starting time to a sound."""
    with av.open(file := io.BytesIO(), "w", container) as output:
        video = output.add_stream("mpeg4", rate=1, width=32, height=32)
        audio = [output.add_stream(codec, rate=RATE, layout="mono") for _ in tracks]
        for second in range(seconds):
            (picture := av.VideoFrame(32, 32, "yuv420p")).pts = second
            output.mux(video.encode(picture))
        for track, sounds in zip(audio, tracks, strict=True):
            for start, sound in sounds.items():
                for first in range(0, len(sound) - 1023, 1024):
                    piece = sound[None, first : first + 1024].astype(np.float32)
                    frame = av.AudioFrame.from_ndarray(piece, "fltp", "mono")
                    frame.rate, frame.pts = RATE, start * RATE + first
                    output.mux(track.encode(frame))
            output.mux(track.encode())
    return file.getvalue()


def loud_seconds(signal):
    """The times at which sound starts and stops."""
    loud = np.abs(signal[: len(signal) // 480 * 480]).reshape(-1, 480).max(axis=1) > 0.2
    return np.flatnonzero(np.diff(loud, prepend=False, append=False)) / 100


@pytest.mark.parametrize("kind", [("mp4", "aac"), ("matroska", "aac"), ("matroska", "pcm_s16le")])
def test_the_sound_of_a_video_has_a_players_times(read, kind, tmp_path):
    sound = np.pad(SOUND[: 2 * RATE], 4096)
    content, times = film(*kind, {3: sound, 9: sound}), np.array([3, 5, 9, 11]) + 4096 / RATE
    assert loud_seconds(read(content).signal(RATE)) == pytest.approx(times, abs=0.03)
    stretch = Recording(tmp_path / "sound.WAV", start=8, end=10).signal(RATE)
    assert loud_seconds(stretch) == pytest.approx([times[2] - 8, 2], abs=0.03)
    if kind[0] == "matroska":
        piped = np.concatenate([block.samples for block in piped_blocks(io.BytesIO(content))])
        assert loud_seconds(piped) == pytest.approx(times, abs=0.03)


@pytest.mark.parametrize("container", ["mp4", "matroska"])
def test_a_silent_track_hides_no_other(read, container):
    silent, heard, other = {0: 0 * SOUND}, {0: SOUND}, {0: SOUND[::-1] / 2}
    for tracks in (silent, heard), (heard, other), (silent, heard, other):
        assert_is_the_sound(read(film(container, "aac", *tracks, seconds=3)))
    assert not read(film(container, "aac", silent, silent, seconds=3)).signal(RATE).any()
    with pytest.raises(AudioError, match="among 2 audio tracks"):
        list(piped_blocks(io.BytesIO(film("matroska", "aac", silent, heard))))


@pytest.mark.parametrize("kind", KINDS)
def test_a_stretch_is_that_part_of_the_whole(read, kind, tmp_path):
    time = np.arange(6 * RATE) / RATE
    whole = read(encode(kind, 0.4 * np.sin(2 * np.pi * (100 + 20 * time) * time))).signal(RATE)
    for start, end in (0, 0.5), (1.5, 2), (4.25, 5), (5.5, None), (5.5, 100):
        stretch = Recording(tmp_path / "sound.WAV", start=start, end=end).signal(RATE)
        expected = whole[round(start * RATE) : end and round(end * RATE)]
        if "webm" in kind or kind == "wma":  # whose times are in whole milliseconds
            assert abs(len(stretch) - len(expected)) <= RATE / 1000
            spectra = [np.abs(np.fft.rfft(part[:20_000])) for part in (stretch, expected)]
            assert np.abs(np.subtract(*spectra)).max() < 0.05 * spectra[1].max()
        else:
            assert stretch.shape == expected.shape and np.abs(stretch - expected).max() < 0.01
    for start, end in (7, 8), (500, None), (2, 2), (-1, 2), (np.nan, 2):
        with pytest.raises(AudioError, match="stretch"):
            Recording(tmp_path / "sound.WAV", start=start, end=end)


@pytest.mark.parametrize("kind", ["flac", "m4a"])
def test_what_lies_far_from_a_stretch_is_not_decoded(read, kind, tmp_path):
    content = bytearray(encode(kind, np.tile(SOUND, 4)))
    content[len(content) // 3 : len(content) // 3 + 2000] = np.random.default_rng(0).bytes(2000)
    with pytest.raises(AudioError, match="damaged"):
        read(content)
    for start in 1, 10:
        assert Recording(tmp_path / "sound.WAV", start=start, end=start + 1).seconds == 1


def test_audio_is_told_by_its_content(tmp_path):
    random = np.random.default_rng(0)
    others = [
        b"",
        b"The wide river\n",
        "a note".encode("utf-16"),
        b"\0\0\0\x18ftypheic" + bytes(99),
    ]
    others += [bytes(9000), random.bytes(200_000), random.normal(0, 3, 99_000).astype("i2").data]
    for content in *others, encode("webm"), encode("mp3"), encode("wav")[:900]:
        (tmp_path / "file").write_bytes(content)
        assert is_audio(tmp_path / "file") == (content not in others)
    assert not is_audio(tmp_path)


def test_a_short_opus_file_may_start_after_time_zero(read):
    """FFmpeg writes such a file from a source whose first sample has a later time."""
    frame = av.AudioFrame.from_ndarray(SOUND[None, :24_000].astype(np.float32), "fltp", "mono")
    frame.rate, frame.pts = RATE, 4800
    with av.open(file := io.BytesIO(), "w", "ogg") as output:
        track = output.add_stream("libopus", rate=RATE, layout="mono")
        output.mux([*track.encode(frame), *track.encode()])
    with pytest.raises(soundfile.LibsndfileError):
        soundfile.read(io.BytesIO(file.getvalue()))
    found = read(file.getvalue())
    assert found.seconds == pytest.approx(0.5, abs=0.03) and found.signal(RATE).std() > 0.2
