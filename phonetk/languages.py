"""Language tags, such as en or fr-CA, and what depends on them in users' files."""

_CODE_PAGES = {
    "cp1250": "bs cs hr hu pl ro sk sl sq",
    "cp1251": "be bg kk ky mk mn ru sr tt uk",
    "cp1253": "el",
    "cp1254": "az tr",
    "cp1255": "he yi",
    "cp1256": "ar fa ur",
    "cp1257": "et lt lv",
    "cp1258": "vi",
    "cp874": "th",
    "cp932": "ja",
    "cp949": "ko",
    "gb18030": "cmn zh",
}


def primary(tag: str | None) -> str | None:
    """The language without its region: 'fr' for 'fr-CA' or 'fr_CA'."""
    return tag.replace("_", "-").partition("-")[0].lower() if tag else None


def code_page(tag: str | None) -> str:
    """The encoding in which Windows saved this language's text before Unicode."""
    if tag and tag.replace("_", "-").lower() in ("zh-tw", "zh-hk", "zh-hant", "yue"):
        return "cp950"
    return next((page for page, languages in _CODE_PAGES.items() if primary(tag) in languages.split()), "cp1252")
