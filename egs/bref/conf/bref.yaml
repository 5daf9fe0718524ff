corpus:
  language: fr
  g2p_voice: fr-fr
  proper_nouns: leave_out

phones:
  # A standard inventory with silence, 36 labels; the paper does not list its own.
  inventory: [sil, i, e, ɛ, a, ɔ, o, u, y, ø, œ, ə, ɛ̃, ɑ̃, ɔ̃, œ̃, j, w, ɥ,
              p, t, k, b, d, ɡ, f, s, ʃ, v, z, ʒ, m, n, ɲ, l, ʁ]
  contexts:   # ours; with 'no vowel' they turn 36 labels into 66
    front: [i, e, ɛ]
    rounded: [y, ø, œ, ə]
    back: [u, o, ɔ]
    open: [a]
    nasal: [ɛ̃, ɑ̃, ɔ̃, œ̃]
  # A schwa may be dropped and a final mute e sounded. The rest are variants, and eSpeak's English phones in loan words.
  spellings: {ə: [ə, ""], (ə): ["", ə], ɔ: [ɔ, o], g: [ɡ], r: [ʁ], ʀ: [ʁ], ɑ: [a], ŋ: [ɲ], h: [""], x: [k], ʔ: [""],
              aː: [a], eː: [e], ɛː: [ɛ], iː: [i], oː: [o], uː: [u], yː: [y], øː: [ø], ɑː: [a], ɔː: [ɔ], ɜː: [œ ʁ],
              ɪ: [i], ʊ: [u], ʌ: [œ], ɐ: [a], æ: [a], ɒ: [ɔ], ɹ: [ʁ], θ: [s], ð: [z], tʃ: [t ʃ], dʒ: [d ʒ],
              aɪ: [a j], eɪ: [e], ɔɪ: [ɔ j], aʊ: [a u], əʊ: [o], əl: [œ l], iə: [i œ], eə: [ɛ], ʊə: [u œ], aɪə: [a j œ]}
