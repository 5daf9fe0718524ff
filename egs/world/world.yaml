# VoxAngeles languages, by their ISO 639-3 codes.
languages: [aeb, aka, bem, bfd, bin, bsq, bwr, cha, cpn, deg, dyo, efi, ffm, fub, gaa, gwx, hil, hni, idu, its, kub,
            kye, lad, led, mal, ozm, sbc, tsw]
# Nothing trains on these, so that the shipped model can be measured on them.
never_heard: [bhk, col, ema, haw, kri, lgq, wuu, falr0, maeb0, fbcg1, mbcg0]
# A second set of heads is trained without these languages and TIMIT speakers, and its confidence is fitted on them.
held_out: [aka, cha, hil, hni, kye, lad, fvmh0, madc0]

# What annotate writes when it is given no inventory.
broad_phones: [p, b, t, d, k, ɡ, ʔ, kp, ɡb, ts, tʃ, dʒ, f, v, θ, ð, s, z, ʃ, ʒ, x, ɣ, h,
               m, n, ɲ, ŋ, l, r, ɾ, ɹ, w, j, i, ɪ, e, ɛ, æ, a, ɔ, o, ʊ, u, ɨ, ə, y]

minutes:          # of examples, which are perturbed copies
  voxangeles: 210
  timit: 70
  russian: 40
steps: 7000

search: {scale: 0.3, bonus: 0, beam: 12, boundary_weight: 2}

# The phone set of Festival's Russian voice.
russian: {aa: a, a: ɐ, ae: ə, ay: ɪ, ee: e, e: ɪ, ii: i, i: i, oo: o, uu: u, u: u, ur: ʊ, yy: ɨ, y: ɨ, j: j,
          p: p, pp: pʲ, b: b, bb: bʲ, t: t̪, tt: tʲ, d: d̪, dd: dʲ, k: k, kk: kʲ, g: ɡ, gg: ɡʲ, c: ts, ch: tɕ,
          f: f, ff: fʲ, v: v, vv: vʲ, s: s, ss: sʲ, z: z, zz: zʲ, sh: ʂ, sch: ɕː, zh: ʐ, h: x, hh: xʲ,
          m: m, mm: mʲ, n: n, nn: nʲ, l: ɫ, ll: lʲ, r: r, rr: rʲ}
