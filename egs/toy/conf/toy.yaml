phones:
  stop_labels: release
  classes: {closure: [cl]}
  ipa: {aa: ɑ, iy: i, uw: u, sh: ʃ}
  spellings: {p: [cl p], t: [cl t], k: [cl k], d: [cl d]}
hmm:
  mixtures: {max_gaussians: 2}
  from_labels: {passes: 5, realign_at: [2, 4], grow_from: 2, grow_until: 3}
  search: {acoustic_scales: [0.1, 0.2], phone_bonuses: [0]}
elitist:
  retraining: {passes: 3, realign_at: [2]}
recogniser:
  folds: 2
  augmentation: {copies: 4}
  net: {width: 48, epochs: 10}
detectors:
  augmentation: {copies: 3}
  classifier: {width: 32}
  locator: {width: 32, epochs: 5}
report:
  bootstrap_samples: 50
