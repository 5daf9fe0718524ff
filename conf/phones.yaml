# Labels are understood by their features, so little needs saying here. Labels that a corpus lacks are ignored.
phones:
  inventory: []               # if given, any other label in the corpus is an error
  signature: null             # a label by which the scorers recognise this recipe's references
  training_map: {}            # corpus label: training label, or null to delete it
  scoring_map: {}             # training label: scoring label
  stop_labels: whole          # whole: a stop's label starts at its closure; release: at its burst
  unscored_utterances: null   # a regular expression for ids left out of phone training and phone measures
  alphabet: null              # ipa, arpabet, x-sampa or roman; null is the one that reads the most labels
  ipa: {}                     # label: IPA, for a label that its alphabet does not explain
  targets: [p, t, k, f, s, ʃ]             # the corpus's labels, or IPA
  voiced_partners: [b, d, ɡ, v, z, ʒ]
  # A class listed here has these labels alone. The classes are silence, noise, closure, stop, affricate, fricative,
  # nasal, approximant, vowel, glottal and click, and any of your own.
  classes:
    silence: [sil, pau, sp, "h#", "#", _, SIL, <sil>, <p:>]   # these are added to; the first that occurs marks pauses
  # Classes of the vowel after a target, for the elitist loop's 'contexts' variant. The paper does not list its own.
  # By default they are front, rounded, back, open and nasal. Any other following phone makes one more class, 'none'.
  contexts: {}
  spellings: {}               # lexicon or G2P phone: the sequences of training labels that may realise it
