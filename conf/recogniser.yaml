recogniser:
  folds: 4               # one network is trained without each part; together they are the recogniser
  augmentation:
    copies: 24           # perturbed copies of each utterance, the original included
    max_minutes: 600     # of all copies together; larger corpora get fewer copies, then a sample
  net: {width: 128, dropout: 0.2, learning_rate: 0.01, epochs: 3, max_steps: 3500}
  dilations: [1, 2]     # above 45 minutes of speech: one more layer, a fifth of the dropout, and 3 copies at most
  search:
    acoustic_scales: [0.3, 0.45, 0.65, 1.0]
    phone_bonuses: [-1, 0, 1]
    beam: 16
    transition_weight: 1
