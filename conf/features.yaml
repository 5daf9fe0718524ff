features:
  front_end: mfcc           # as --features
  mfcc:                     # Kaldi's compute-mfcc-feats with --dither=0: 25 ms frames every 10 ms
    num_ceps: 13
    num_mel_bins: 23
    low_freq: 20
    high_freq: 0            # zero or less counts down from half the sample rate
    first_coefficient: c0   # or energy, as Kaldi's --use-energy=true
  wav2vec2:
    model: facebook/wav2vec2-base-960h   # a hub name or a folder
    layer: 8
    revision: null          # a commit on the hub; null is a pinned one for the model above, and the latest for others
    follows_config: true    # false always standardises the samples and the layer's output, whatever the checkpoint says
  tapers: 3                 # Slepian tapers for the 1 ms stream
  options: {}               # a front end's name: the settings that it declares for itself
