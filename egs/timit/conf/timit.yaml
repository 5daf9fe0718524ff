corpus:
  speaker_sets:
    test: [mdab0, mwbt0, felc0, mtas1, mwew0, fpas0, mjmp0, mlnt0, fpkt0, mlll0, mtls0, fjlm0,
           mbpm0, mklt0, fnlp0, mcmj0, mjdh0, fmgd0, mgrt0, mnjm0, fdhc0, mjln0, mpam0, fmld0]
    dev: [faks0, fdac1, fjem0, mgwt0, mjar0, mmdb1, mmdm2, mpdf0, fcmh0, fkms0, mbdg0, mbwm0, mcsh0,
          fadg0, fdms0, fedw0, mgjf0, mglb0, mrtk0, mtaa0, mtdt0, mthc0, mwjg0, fnmr0, frew0, fsem0,
          mbns0, mmjr0, mdls0, mdlf0, mdvc0, mers0, fmah0, fdrw0, mrcs0, mrjm4, fcal1, mmwh0, fjsj0,
          majc0, mjsw0, mreb0, fgjd0, fjmg0, mroa0, mteb0, mjfc0, mrjr0, fmml0, mrws1]
    sample_test: [falr0, maeb0, fbcg1, mbcg0]   # dialect regions 4 and 8 of NLTK's sample
  lexicon: cmudict   # training uses the phone labels; these two serve 'phonetk align'
  language: en

phones:
  inventory: [aa, ae, ah, ao, aw, ax, ax-h, axr, ay, b, bcl, ch, d, dcl, dh, dx, eh, el, em, en, eng, epi,
              er, ey, f, g, gcl, "h#", hh, hv, ih, ix, iy, jh, k, kcl, l, m, n, ng, nx, ow, oy, p, pau,
              pcl, q, r, s, sh, t, tcl, th, uh, uw, ux, v, w, y, z, zh]
  signature: "h#"
  # 61 labels to 48, and 48 to 39.
  training_map: {q: null, ax-h: ax, axr: er, bcl: vcl, dcl: vcl, gcl: vcl, pcl: cl, tcl: cl, kcl: cl,
                 em: m, eng: ng, nx: n, hv: hh, ux: uw, "h#": sil, pau: sil}
  scoring_map: {ao: aa, ax: ah, ix: ih, el: l, en: n, zh: sh, cl: sil, vcl: sil, epi: sil}
  stop_labels: release
  unscored_utterances: (?i)-sa[12]$   # every speaker reads the two SA sentences
  targets: [p, t, k, f, s, sh]
  voiced_partners: [b, d, g, v, z]    # zh is scored as sh
  classes:
    silence: [sil, "h#", pau, epi]
    closure: [cl, vcl, pcl, tcl, kcl, bcl, dcl, gcl]
    stop: [p, t, k, b, d, g]
    affricate: [ch, jh]
    fricative: [f, v, th, dh, s, z, sh, zh]
    nasal: [m, n, ng, em, en, eng, nx]
    approximant: [l, el, r, w, y]
    vowel: [iy, ih, eh, ey, ae, aa, aw, ay, ah, ao, oy, ow, uh, uw, ux, er, ax, ix, axr, ax-h]
  contexts:   # our classes; English has no front rounded or nasal vowels
    front: [iy, ih, ey, eh]
    back: [uw, uh, ow, ao, oy]
    open: [ae, aa, aw, ay, ah]
    reduced: [ax, ix]
    rhotic: [er]
  ipa: {aa: ɑ, ae: æ, ah: ʌ, ao: ɔ, aw: aʊ, ax: ə, ay: aɪ, ch: tʃ, dh: ð, dx: ɾ, eh: ɛ, el: l̩, en: n̩, er: ɝ,
        ey: eɪ, g: ɡ, hh: h, ih: ɪ, ix: ɨ, iy: i, jh: dʒ, ng: ŋ, ow: oʊ, oy: ɔɪ, r: ɹ, sh: ʃ, th: θ, uh: ʊ,
        uw: u, y: j, zh: ʒ, cl: "◌̚", vcl: "◌̬̚", epi: sil}
  # CMUdict's phones as TIMIT would label them: a stop may be unreleased, share a closure or be flapped.
  spellings: {p: [cl p, cl, p], t: [cl t, cl, t, dx], k: [cl k, cl, k], ch: [cl ch, ch],
              b: [vcl b, vcl, b], d: [vcl d, vcl, d, dx], g: [vcl g, vcl, g], jh: [vcl jh, jh],
              ax: [ax, ix, ah], ih: [ih, ix]}
