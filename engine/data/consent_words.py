"""The words in which files speak of permission and deliverability, in lower case and without accents."""

import re

from engine.tables.numbers import NO, YES


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


MAIL = r"(e ?)?mail(s|ing|ings)?|courriel|correo"
OFFERS = r"(e ?mail)?marketing|mktg?|offers|promos|promotion(s|al)|communications?|solicit(ations?)?|offres|ofertas"
MESSAGES = rf"({MAIL}|{OFFERS}|contact(ed)?|news|updates|deals|ads|sms)"
NEVER = r"\b(do ?not|don ?'?t|never) ?(allow )?(bulk ?|postal ?|send ?)?"
DO_NOT = rf"{NEVER}(contact|(e ?)?mail|market|solicit)"
LEFT = (  # the same words serve as a header, a value or a part of a note
    r"unsub(s|bed|scri\w*)?\b|opt(ed|s)? ?out\b|(black|block|deny) ?list\w*|abgemeldet|abbestell\w*|ausgetragen"
    r"|desabonn\w*|desinscri\w*|desuscri\w*|descadastr\w*|dis?iscri\w*|afgemeld\w*|afmeldt|avmeldt|uitgeschreven"
    r"|avregistrer\w*|avprenumer\w*|wypisan\w*|odhlasen\w*|leiratkoz\w*|dezabon\w*|dad[oa] de baja"
    r"|nicht kontaktieren|keine werbung|ne pas contacter|no (contactar|molestar)|non contattare|liste noire|lista negra"
)
LEFT_UNSPACED = "отпис|відпис|退订|退訂|取消订阅|配信停止|配信拒否|수신 ?거부"

# Headers.
REFUSAL = _any(
    LEFT, LEFT_UNSPACED, DO_NOT, rf"{NEVER}(send|disturb|call|phone|text|sms|write)",
    rf"\b(no|stop|exclude[d]?( from)?|keine?) ?{MESSAGES}\b|\bexclude[d]? from (all )?(campaigns?|sends?|lists?)",
    r"\bdn[cdem]\b|\brobinson|\bdeceased|\bgone ?away",
    r"suppress(ed|ions?)?\b|bounce[ds]?\b|undeliver|un(e ?)?mailable|un(contact|reach|send)able|\bspam|quarantin",
    rf"\b(invalid|bad|dead|wrong) ?({MAIL})\b|\b({MAIL}) (address )?(is )?(invalid|bad|blocked|disabled)",
    r"abmeld|werbe(sperre|verbot|widerspruch)|unzustellbar|\brebot(e|ad)|\brebond|\bnpai\b|rimbalz",
)  # fmt: skip
PERMISSION = _any(
    r"consent|(?<!ad)opt(ed|s)? ?in\b|permission|news ?letter|\bdoi\b|(contact|mail|market|deliver|reach|send)able",
    r"\b(accepts?|allows?|allowed|agreed?s?|wants?|wish(es)?|receives?|recevoir|recibir|can|may|ok(ay)?) ?"
    rf"(\w+ ){{0,3}}{MESSAGES}\b",
    rf"\b{MESSAGES} ?(ok(ay)?|allowed|permitted|accepted|agreed|enabled)\b|\baccepted ({MAIL}|marketing)",
    rf"^(is )?subscribed( at| on| date)?$|\b({MAIL}|marketing|sms)\b.*subscri|subscri.*\b({MAIL}|marketing)\b",
    r"mailing ?list|^e ?mail promotions?$",
    r"einwillig|einverst|zustimm|erlaub|kontaktier|consenso\b|permiso|\bacepta |\baceita |toestemming",
    r"nieuwsbrief|nyhe[dt]sbrev",
    r"samty[ck]ke|\bzgod[ay]|souhlas|suostumus|uutiskirje|hirlevel|\bboletin|\bboletim|infolettre|\bizni?\b",
    "согласи|рассылк|同意|メルマ|수신 ?동의",
)
AGREEMENT = _any(r"(?<!cookie )(consent|permission|einwillig)|\bopt(ed)? ?in\b|\b(accepts|allows?|agrees?)\b")
ANSWERS = _any(r" (yes|y|oui|si|ja|true|on) (or )?(no|n|non|nein|false|off)$")  # as in "Newsletter (yes/no)"
PLAIN_NEGATION = _any(
    r"^(no|not|non|keine?|sans|sin|geen) |(withdrawn|revoked|declined|denied|refused|widerrufen)( at| on| date)?$"
)
REVERSAL = _any(r"\b(no|not|non|never|without|keine?|nicht|in|subscribed?|consent|[01]|can|allow\w*|ok|pass\w*|free)\b")
NEGATION = _any(
    r"\b(no|not|non|never|without|keine?|ohne|nicht|sans|sin|sem|geen|brak)\b",
    r"withdr[ae]w|revo[kc]|declin|denied|refus|reject|object|cancel|expir|remov|disabl|stop|widerruf|retir|\boff\b",
)
BOTH_WAYS = _any(r"\bin (or )?(opt )?out\b|\bout (or )?(opt )?in\b")
MAYBE_REFUSAL = _any(
    r"\b(blocked|banned|barred|disabled|suspended|deleted|erased|erasure|anonymi[sz]ed|forgotten|redacted)\b",
    r"\b(cleaned|complain(ed|t|ts|er)?|abuse|objection|baja|opposition|bloque\w*)\b|sperr|widerspruch|geloscht",
    r"^(is )?(excluded?|invalid|stop(ped)?|muted?|snoozed( until)?|rtbf|[tm]ps)$",
)
TOPIC = _any(
    rf"\b({MAIL}|{OFFERS}|comms|subscribed?|privacy|advertising|notifications?|notify)\b|^contact (me|flag|ind)$",
    r"\b(gdpr|dsgvo|rgpd|rodo|lgpd|ccpa|casl|kvkk)\b|werbung|datenschutz|publici[dt]|pubblicit|reklam|reclame",
)
SETTING = _any(  # about contact whatever the values are
    rf"\b({MAIL}|marketing|deliverability)\b.*\b(stat(us|e|ut)|validity|validation|verification|quality|health)\b",
    rf"\b(stat(us|ut|o)|estado) (\w+ )?({MAIL})\b|\b({MAIL}|marketing|contact|comm\w*) pref(erence)?s?\b",
    r"\b(legal|lawful) basis|^(deliverability|opt(ed)?( status)?)$",
)
STATE = r"(stat(us|e|ut|o)|estado|etat|stan|stav|durum|статус)"
STATUS = _any(  # may be about contact, or about anything else
    rf"((contact|subscriber|subscription|list|profile) ?)?{STATE}",
    r"(is )?(subscriber|subscription|contact|enabled|abonnee?|abonniert|angemeldet|suscrito|iscritto|inscrito)",
)
PLACES = ("state", "estado", "stato", "etat", "stan")  # as likely a part of the address
REMARKS = _any(  # seldom about contact, unless a value says so
    rf"(customer|client|account|member|membership|user|record|kunden|delivery) ?{STATE}",
    r"(\w+ )?(tags?|labels|notes?|comments?|remarks?)|flags?|reason|preferences?",
)
MEASURE = _any(r"\b(rates?|ratio|pct|percent\w*|risk|score|probability|propensity|likelihood|link|url|token|page)\b")
ACTIVITY = _any(
    r"\b(open(s|ed)?|click(s|ed)?|sent|sends|received|delivered|reads?|view(s|ed)|respon\w+|engage\w*)\b",
    r"\b(count|num|no of|total)\b",
    r"\b(days|months|years|spend|orders?|purchases?|plan|voice|receipts?|invoices?|cookies?|via|acqui\w+|referr\w+)\b",
    r"\b(channel|source|domain|provider|campaign|updated|changed|modified)\b",
    r"^optin time$",  # blank for every contact who was imported
)
RECORD = _any(r"\b(method|level|ip|id|version|text|form|name|language|frequency|topics?|category)\b")
CHANNELS = {  # the first that fits
    "post": _any(r"\bpost(al)?(\b|mail)|\b(direct|paper) mail"),
    "e-mail": _any(r"mail|news ?letter|bounce|spam"),
    "text": _any(r"sms|\b(mms|texts?|whats ?app)\b"),
    "phone": _any(r"phone\b|\b(fax|telefon\w*)\b|calls?\b"),
    "push": _any(r"\bpush\b"),
}
VISITS = _any(r"(soft )?bounce")  # a count of these may be of visits to a site, or of full mailboxes
COMPLAINTS = _any(r"(number of |customer |service |support )?complaints")  # a count of these is seldom of spam reports
SIGN_UP = _any(r"\b(sign(ed)? ?ups?|joined|regist\w+|enrol\w+|anmeld\w+)\b")
DELIVERY = _any(r"bounce|deliver|valid|spam|quarantin")

# Values.
REFUSES = _any(
    rf"(^|[^/@\w]|[^/@] )({LEFT}|{DO_NOT})([^/@]|$)", LEFT_UNSPACED,
    r"\b(stop|no more|no further) (sending )?((e ?)?mail(s|ing)?|contact(ing)?|marketing|newsletters?)\b",
    r"\b(removed?|taken?) (me |him |her |them )?(from|off) (the |our )?((e ?)?mail(ing)? list|newsletter)",
    r"\b(hard|soft) ?bounce|\bspam (complaint|report)|\b(marked|reported) (as )?spam|\bconsent (withdrawn|revoked)",
    r"(^|[,;|] ?)((\w+ )?suppressed|bounced|undeliverable|unzustellbar|deceased|dnc|gone away|invalid e ?mail"
    r"|(not|non|never) ?(subscribed|opted in|consented|mailable|contactable|marketable)|no (consent|marketing)"
    r"|non marketing( contact)?|do not (send|allow)|unsendable)($|[,;|])",
)  # fmt: skip
AGREES = _any(
    r"subscribed|opt(ed)? ?in|consent(ed| given)|marketing contact|(contact|mail|market|deliver)able",
    r"(not|never) (bounced|suppressed|unsubscribed|opted out|(black|block)listed)|no bounces?",
)
TRUE = (
    *YES,
    "j",
    "o",
    "s",
    "x",
    "checked",
    "tak",
    "ano",
    "evet",
    "igen",
    "kylla",
    "da",
    "да",
    "是",
    "はい",
    "vero",
    "verdadero",
)
FALSE = (*NO, "nao", "unchecked", "nie", "ne", "hayır", "nem", "ei", "nei", "nu", "нет", "否", "いいえ", "falso")
ON = _any(
    r"active|enabled|granted|given|accepted|agreed?|allow(ed)?|confirmed|valid|verified|ok|send(able)?|erlaubt",
    r"i (agree|accept|consent)\b.*|yes\b.*|aangemeld",
    r"aktiv|actif|activo|attivo|ativo|actief|angemeldet|abonniert|abonnee?|inscrite?|suscrit[oa]|i[n]?scritt?[oa]",
)
OFF = _any(
    r"disabled|deactivated|blocked|banned|suspended|deleted|removed|redacted|invalid|cleaned|bounce|spam|junk|abuse",
    r"complain(ed|t)|unconfirmed|revoked|withdrawn|transactional( only)?|stop(ped)?|gesperrt|bloque(e|ad[oa])?",
    r"bloccato|geblokkeerd|zablokowany|rebot(e|ado)",
    rf"(.*[,;| ])?no ({MAIL}|contact|news ?letter|promos?)([,;| ].*)?",
)
IDLE = _any(
    r"inactive|pending|cancell?ed|archived|held|never|denied|declined|refused|rejected|objected|unverified|baja",
    r"inaktiv|inactif|inactivo|inattivo|inativo|inactief",
)
STAGE = _any(  # what stands beside "active" where that is said of buying
    r"(laps|churn|expir|paus|clos|reactivat|engag)(ed|ing)|dormant|sleeping|lost|at risk|won back|former",
    r"new|returning|repeat|loyal|regular|vip|lead|prospect|guest|trial(ing)?|past due|overdue|frozen|on hold|unknown",
    r"bronze|silver|gold|platinum|free|basic|standard|plus|pro|premium",
)
