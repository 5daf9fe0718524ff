hmm:
  # labels: from the corpus's phone times, and flat where it has none. flat: ignores them.
  # starter: where it has none, from the starter model's alignment, which rests on a pretrained encoder.
  start: labels
  mixtures:
    max_gaussians: 64
    frames_per_gaussian: 20     # a state gets one Gaussian for this many frames
    variance_floor: 0.001       # as a share of the variance of all frames
    variance_prior_frames: 6    # pulls each Gaussian's variance towards its state's
  # A schedule re-estimates the mixtures in every pass and realigns in some. Up to pass free_until
  # realignment is unconstrained; after it, phone boundaries move by at most slack_frames at a time.
  from_labels: {passes: 30, realign_at: [2, 3, 4, 5, 7, 9, 11, 14, 17, 20, 24, 28],
                grow_from: 3, grow_until: 22, free_until: 0, slack_frames: 3}
  flat_start: {passes: 44, realign_at: [2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 16, 18, 20, 23, 26, 29, 32, 35, 38, 41],
               grow_from: 6, grow_until: 24, free_until: 4, slack_frames: 15}
  lda:                          # for front ends with more columns than cepstra, such as wav2vec2
    dimensions: 39
    splice: 3
    max_gaussians: 4
  search:                       # the best pair is chosen on held-out training speakers
    acoustic_scales: [0.1, 0.14, 0.2, 0.28, 0.4]
    phone_bonuses: [0, 1]
    beam: 20
    transition_weight: 2.5      # against the acoustic scores: higher trusts the phones' usual lengths more
  tuning_minutes: 60            # the most speech that this choice trains on; it tests on half as much
