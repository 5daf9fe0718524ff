"""Kaldi's monophone system on a phonetk work directory's data, built from its binaries alone."""

from pathlib import Path

import numpy as np

from benchmarks.measuring import least_cpu, run
from phonetk.io.ctm import Labels, read_ctm
from phonetk.io.data_dir import read_data_dir
from phonetk.io.files import read_pairs, write_pairs, write_text
from phonetk.segments import FRAME_ORIGIN, Segment
from phonetk.workdir.lang import Lang

MFCC = "compute-mfcc-feats --use-energy=false --dither=0"
_PASSES, _GROWING_PASSES = 40, 30
_REALIGN_AT = {*range(1, 11), *range(12, 21, 2), *range(23, 39, 3)}
_ALIGN = "gmm-align-compiled --transition-scale=1.0 --acoustic-scale=0.1 --self-loop-scale=0.1"
_DECODE = "gmm-decode-faster --acoustic-scale=0.1429 --beam=7"


class Kaldi:
    """Its features are normalised and given deltas once, outside every timing; ours are not."""

    def __init__(self, lang: Lang, folder: Path, timed: Path) -> None:
        """`timed` is a data directory for the timings of decoding and alignment."""
        self.lang, self.folder = lang, folder
        self.numbers = {label: number for number, label in enumerate(lang.labels, 1)}
        states = "".join(
            f"<State> {s} <PdfClass> {s} <Transition> {s} 0.75 <Transition> {s + 1} 0.25 </State>\n" for s in range(3)
        )
        phones = " ".join(map(str, self.numbers.values()))
        entry = f"<ForPhones> {phones} </ForPhones>\n{states}<State> 3 </State>"
        write_text(folder / "topo", f"<Topology> <TopologyEntry> {entry} </TopologyEntry> </Topology>\n")
        write_text(folder / "L.txt", [*(f"0 0 {n} {n}\n" for n in self.numbers.values()), "0\n"])
        run("fstcompile L.txt | fstarcsort --sort_type=olabel > L.fst", folder)
        for name, data in (("train", lang.root / "data/train"), ("test", lang.root / "data/test"), ("timed", timed)):
            used = [utterance for utterance in read_data_dir(data) if name != "train" or lang.is_scored(utterance)]
            text = {u.id: " ".join(str(self.numbers[label]) for label in (u.text or "").split()) for u in used}
            write_pairs(folder / f"{name}.text", text)
            write_pairs(folder / f"{name}.scp", {u.id: u.feats or "" for u in used})
            stats = f"compute-cmvn-stats --spk2utt=ark:{data}/spk2utt scp:{data}/feats.scp ark:- |"
            run(
                f"apply-cmvn --utt2spk=ark:{data}/utt2spk 'ark:{stats}' scp:{name}.scp ark:- "
                f"| add-deltas ark:- ark:{name}.ark",
                folder,
            )
        run("subset-feats --n=1 ark:test.ark ark:one.ark; head -1 test.text > one.text", folder)

    def train(self, gaussians: int) -> float:
        """The schedule of steps/train_mono.sh. Returns CPU seconds."""
        count = 3 * len(self.numbers)
        step = (gaussians - count) // _GROWING_PASSES
        statistics = "gmm-acc-stats-ali final.mdl ark:train.ark ark:ali acc"
        script = [
            "gmm-init-mono '--train-feats=ark:subset-feats --n=10 ark:train.ark ark:- |' topo 39 final.mdl tree",
            "compile-train-graphs tree final.mdl L.fst ark:train.text ark:graphs",
            "align-equal-compiled ark:graphs ark:train.ark ark:ali",
            statistics,
            f"gmm-est --min-gaussian-occupancy=3 --mix-up={count} --power=0.25 final.mdl acc final.mdl",
        ]
        for number in range(1, _PASSES):
            if number in _REALIGN_AT:
                beam = 6 if number == 1 else 10
                script.append(f"{_ALIGN} --beam={beam} --retry-beam=40 final.mdl ark:graphs ark:train.ark ark:ali")
            script += [statistics, f"gmm-est --mix-up={count} --power=0.25 final.mdl acc final.mdl"]
            count += step * (number <= _GROWING_PASSES)
        return run("\n".join(script), self.folder).cpu

    @property
    def gaussians(self) -> int:
        run("gmm-info final.mdl > info", self.folder)
        return int((self.folder / "info").read_text().split()[-1])

    def _less_start_up(self, script: str) -> float:
        """Leaves the test set's output."""
        start_up = least_cpu(script.format("one"), self.folder)
        seconds = least_cpu(script.format("timed"), self.folder, 2) - start_up
        run(script.format("test"), self.folder)
        return seconds

    def decode(self, bigram: np.ndarray) -> tuple[float, Labels]:
        edge = len(bigram) - 1
        arcs = [f"{row} {c} {c + 1} {c + 1} {-bigram[row, c]}\n" for row in (edge, *range(edge)) for c in range(edge)]
        write_text(self.folder / "G.txt", [*arcs, *(f"{row} {-bigram[row, edge]}\n" for row in range(edge))])
        run(
            "fstcompile G.txt | fstarcsort > G.fst; "
            "compile-graph --self-loop-scale=0.1 tree final.mdl L.fst G.fst HCLG.fst",
            self.folder,
        )
        seconds = self._less_start_up(f"{_DECODE} final.mdl HCLG.fst ark:{{0}}.ark ark,t:hyp")
        heard = read_pairs(self.folder / "hyp")
        return seconds, {
            key: [Segment(0, 0, self.lang.labels[int(n) - 1]) for n in line.split()] for key, line in heard.items()
        }

    def align(self) -> tuple[float, Labels]:
        """The test set, from graphs compiled beforehand."""
        for name in ("one", "test", "timed"):
            run(f"compile-train-graphs tree final.mdl L.fst ark:{name}.text ark:{name}.graphs", self.folder)
        script = f"{_ALIGN} --beam=10 --retry-beam=40 final.mdl ark:{{0}}.graphs ark:{{0}}.ark ark:test.ali"
        seconds = self._less_start_up(script)
        run("ali-to-phones --ctm-output final.mdl ark:test.ali ali.ctm", self.folder)
        return seconds, {
            key: [s._replace(label=self.lang.labels[int(s.label) - 1]).shifted(FRAME_ORIGIN) for s in own]
            for key, own in read_ctm(self.folder / "ali.ctm").items()
        }
