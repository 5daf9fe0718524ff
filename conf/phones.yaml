# These defaults know IPA, ARPAbet and Festival spellings. Labels that a corpus lacks are ignored.
phones:
  inventory: []               # if given, any other label in the corpus is an error
  signature: null             # a label by which the scorers recognise this recipe's references
  training_map: {}            # corpus label: training label, or null to delete it
  scoring_map: {}             # training label: scoring label
  stop_labels: whole          # whole: a stop's label starts at its closure; release: at its burst
  unscored_utterances: null   # a regular expression for ids left out of phone training and phone measures
  targets: [p, t, k, f, s, sh, ʃ]
  voiced_partners: [b, d, g, ɡ, v, z, zh, ʒ]
  classes:
    silence: [sil, pau, sp, "h#", "#", _, SIL, <sil>, <p:>]
    closure: []
    stop: [p, t, k, b, d, g, ɡ, pʰ, tʰ, kʰ, pʲ, tʲ, kʲ, bʲ, dʲ, ɡʲ, t̪, d̪, ʈ, ɖ, pp, tt, kk, bb, dd, gg]
    affricate: [ch, jh, ts, dz, tʃ, dʒ, t͡ʃ, d͡ʒ, t͡s]
    fricative: [f, v, s, z, sh, zh, th, dh, ʃ, ʒ, θ, ð, x, ç, ɕ, ʂ, ʐ, ff, vv, ss, zz, sch]
    nasal: [m, n, ng, ŋ, ɲ, mm, nn]
    approximant: [l, r, w, j, ɹ, ɫ, ɥ, ʁ, ɾ, ll, rr]
    vowel: [a, e, i, o, u, y, ɑ, æ, ɐ, ɒ, ə, ɚ, ɛ, ɜ, ɝ, ɪ, ɨ, ɔ, ø, œ, ʊ, ʌ, ʏ, ɑ̃, ɛ̃, ɔ̃, œ̃,
            aː, eː, iː, oː, uː, yː, ɑː, ɔː, ɜː, aɪ, aʊ, eɪ, oʊ, ɔɪ,
            aa, ae, ah, ao, aw, ax, ay, eh, er, ey, ih, ix, iy, ow, oy, uh, uw, ee, ii, oo, uu, ur, yy]
  # Classes of the vowel after a target, for the elitist loop's 'contexts' variant. The paper does not
  # list its own, so these are ours. Any other following phone makes one more class, 'none'.
  contexts:
    front: [i, e, ɪ, ɛ, iː, eː, eɪ, iy, ih, ey, eh, ii, ee]
    rounded: [y, ø, œ, ʏ, yː]
    back: [u, o, ɔ, ʊ, uː, oː, ɔː, oʊ, ɔɪ, uw, uh, ow, ao, oy, oo, uu, ur]
    open: [a, ɑ, æ, ɐ, ɒ, ʌ, aː, ɑː, aɪ, aʊ, aa, ae, ah, aw, ay]
    nasal: [ɑ̃, ɛ̃, ɔ̃, œ̃]
  ipa: {}                     # training label: IPA, for --labels ipa
  spellings: {}               # lexicon or G2P phone: the sequences of training labels that may realise it
