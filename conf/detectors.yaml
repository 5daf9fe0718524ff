detectors:
  half_width_ms: 5       # 11 taps a feature, as in the paper
  ignore_within_ms: 6    # the paper's W: frames this near an event do not count in training
  solver: batch          # or recursive: the paper's recursive least squares, with the same result
  transitions:           # events beside stop bursts, between classes of phones.classes; null removes one
    fricative-vowel: {left: fricative, right: vowel, half_width_ms: 20}
    vowel-nasal: {left: vowel, right: nasal, half_width_ms: 20}
  augmentation:
    copies: 10
    max_minutes: 90
  classifier: {width: 192, dropout: 0.5, learning_rate: 0.005, epochs: 2, max_steps: 2000}
  locator: {width: 96, dropout: 0.25, learning_rate: 0.005, epochs: 1.5, max_steps: 4000}

confidence:
  elite_precision: 0.9   # tokens are elite above the confidence that gave this precision in training
  max_minutes: 120       # of held-out decodes to learn from
