# The French prompts that come without a transcript. These are model-labelled: Whisper (openai/whisper-small)
# wrote them, and a language model corrected the spelling. They apply to no other corpus's names.
corpus:
  transcripts:
    beep: "[beep]"
    confbridge-leave: "[beep]"
    confbridge-lock-out: pour verrouiller ou déverrouiller la conférence
    digits-at: à
    digits-dollars: dollars
    digits-et: et
    dir-first: premières lettres du prénom de la personne que vous désirez joindre
    dir-usingkeypad: pour la lettre q, appuyez sur 7 et pour la lettre z, appuyez sur 9
    dir-welcome: Bienvenue dans le répertoire d'Asterisk
    letters-ascii34: marque de citation
    letters-ascii37: pour cent
    letters-ascii38: esperluette
    letters-ascii39: apostrophe
    letters-ascii40: parenthèse ouvrante
    letters-ascii41: parenthèse fermante
    letters-ascii42: étoile
    letters-ascii44: virgule
    letters-ascii58: deux points
    letters-ascii59: point virgule
    letters-ascii60: plus petit que
    letters-ascii62: plus grand que
    letters-ascii63: point d'interrogation
    letters-ascii91: crochet ouvrant
    letters-ascii93: crochet fermant
    letters-ascii94: chapeau
    letters-ascii95: soulignage
    letters-ascii96: accent grave
    letters-ascii123: accolade ouvrante
    letters-ascii124: barre
    letters-ascii125: accolade fermante
    letters-ascii126: tilde
    letters-asterisk: astérisque
    letters-zed: z
    vm-invalid-password: ce mot de passe ne correspond pas aux exigences minimales de cette boîte vocale
    silence-1: "[silence]"
    silence-2: "[silence]"
    silence-3: "[silence]"
    silence-4: "[silence]"
    silence-5: "[silence]"
    silence-6: "[silence]"
    silence-7: "[silence]"
    silence-8: "[silence]"
    silence-9: "[silence]"
    silence-10: "[silence]"
