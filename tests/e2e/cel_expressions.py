"""Random CEL expressions that are well typed, so that an API server compiles them, and that often fail or are false."""

import random
import re

DATA = {
    "n": 7,
    "zero": 0,
    "big": 9223372036854775807,
    "ratio": 2.5,
    "text": "h\u00e9llo, w\u00f6rld",
    "on": True,
    "numbers": [3, 1, 2, 3],
    "words": ["b", "a", ""],
    "none": [],
    "counts": {"a": 1, "b-c": 2},
    "pods": [{"name": "a", "gpus": 8}, {"name": "b"}],
}

# A type's leaves, and then its forms, in which <type> stands for another expression. D stands for DATA.
GRAMMAR = {
    "bool": (
        "true | false | bool(D.on) | has(D.n) | has(D.absent) | has(D.counts.a) | D.?absent.hasValue()",
        """!<bool> | (<bool> && <bool>) | (<bool> || <bool>) | (<bool> ? <bool> : <bool>) | (<bool> == <bool>)
        | (<int> == <int>) | (<int> < <int>) | (<int> >= <double>) | (<uint> > <int>) | (<uint> != <uint>)
        | (<double> <= <double>) | (<double> == <double>) | (<string> == <string>) | (<string> < <string>)
        | (dyn(<int>) == <double>) | (dyn(<any>) == dyn(<any>)) | (type(<any>) == type(<any>)) | (<int> in <ints>)
        | (<string> in <map>) | (<string> in <strings>) | (<ints> == <ints>) | (<strings> != <strings>)
        | (<map> == <map>) | <string>.contains(<string>) | <string>.startsWith(<string>) | <string>.endsWith(<string>)
        | <string>.matches(<pattern>) | <ints>.all(x, x > <int>) | <ints>.exists(x, 6 / x == <int>)
        | <ints>.exists_one(x, x == <int>) | <ints>.all(i, v, i <= v) | <map>.exists(k, v, v > size(k))
        | <map>.all(k, k != <string>) | D.pods.all(p, p.gpus > <int>) | D.pods.exists(p, p.gpus > <int>)
        | <ints>.isSorted() | <strings>.isSorted() | sets.contains(<ints>, <ints>) | sets.intersects(<ints>, <ints>)
        | sets.equivalent(<ints>, <ints>) | <optional>.hasValue() | (<optional> == <optional>)
        | <quantity>.isLessThan(<quantity>) | <quantity>.isGreaterThan(<quantity>) | (<quantity> == quantity(<amount>))
        | <quantity>.isInteger() | isQuantity(<amount>) | (<duration> < <duration>) | (<time> <= <time>)
        | isURL(<link>) | (<url>.getQuery() == {'k': ['a b', 'c']}) | isIP(<address>) | ip.isCanonical(<address>)
        | <ip>.isLoopback() | <ip>.isGlobalUnicast() | <ip>.isLinkLocalUnicast() | <ip>.isLinkLocalMulticast()
        | <ip>.isUnspecified() | isCIDR(<network>) | <cidr>.containsIP(<ip>) | <cidr>.containsIP(<address>)
        | <cidr>.containsCIDR(<cidr>) | (<cidr>.masked() == <cidr>) | isSemver(<version>) | isSemver(<version>, true)
        | <semver>.isLessThan(<semver>) | (<semver> == <semver>) | <format>.validate(<name>).hasValue()""",
    ),
    "int": (
        "0 | 1 | 2 | 3 | -1 | 10 | int(D.n) | int(D.zero) | int(D.big) | int(D.absent) | (-9223372036854775808)",
        """(<int> + <int>) | (<int> - <int>) | (<int> * <int>) | (<int> / <int>) | (<int> % <int>) | -(<int>)
        | (<bool> ? <int> : <int>) | int(<double> + double(D.zero))
        | int(<uint> + uint(D.zero)) | int(<numeral>) | int(<time>) | size(<string>)
        | size(bytes(<string>)) | <ints>.size() | size(<map>) | <ints>[<int>] | <map>[<string>] | <ints>.sum()
        | <ints>.min() | <ints>.max() | <ints>.indexOf(<int>) | <ints>.lastIndexOf(<int>) | <string>.indexOf(<string>)
        | <string>.lastIndexOf(<string>) | <optional>.orValue(<int>) | <optional>.value() | <quantity>.asInteger()
        | <quantity>.compareTo(<quantity>) | sign(<quantity>) | <duration>.getMinutes() | <duration>.getMilliseconds()
        | <time>.getDayOfYear() | <time>.getDayOfWeek() | <time>.getHours(<zone>) | <time>.getDate(<zone>)
        | <ip>.family() | <cidr>.prefixLength() | <semver>.minor() | <semver>.compareTo(<semver>)""",
    ),
    "uint": (
        "0u | 3u | 18446744073709551615u",
        "(<uint> + <uint>) | (<uint> - <uint>) | (<uint> * <uint>) | uint(<int> + D.zero)",
    ),
    "double": (
        "0.0 | 0.5 | -2.0 | 3.0 | 1e6 | 1e-5 | 1e19 | double(D.ratio)",
        """(<double> + <double>) | (<double> * <double>) | (<double> / <double>) | double(<int>) | double(<numeral>)
        | <quantity>.asApproximateFloat()""",
    ),
    "string": (
        "'' | 'a' | 'b-c' | 'l' | ', ' | ' A b ' | '\u00f6' | string(D.text)",
        """(<string> + <string>) | string(<int>) | string(<double>) | string(<duration>) | string(<time>) | string(<ip>)
        | string(<cidr>) | <string>.lowerAscii() | <string>.upperAscii() | <string>.trim() | <string>.charAt(<int>)
        | <string>.substring(<int>) | <string>.substring(<int>, <int>) | <string>.replace(<string>, <string>)
        | <string>.replace(<string>, <string>, <int>) | <strings>.join(<string>) | <string>.find(<pattern>)
        | strings.quote(<string>) | '%s:%d:%x'.format([<string>, <int>, <int>]) | <strings>.max() | <url>.getHost()
        | <url>.getHostname() | <url>.getPort() | <url>.getScheme() | <url>.getEscapedPath()""",
    ),
    "ints": (
        "[1, 2, 3] | [0] | [2, 2] | D.numbers.map(x, int(x)) | D.none.map(x, int(x))",
        """[<int>, <int>] | [?<optional>, 1] | (<ints> + <ints>) | <ints>.filter(x, x > <int>)
        | <ints>.map(x, x * <int>)
        | <ints>.map(x, x != 2, 6 / x) | <ints>.transformList(i, v, i + v) | <strings>.map(s, size(s))""",
    ),
    "strings": (
        "['a', 'b'] | D.words.map(s, string(s))",
        """<string>.split(<string>) | <string>.split(<string>, <int>) | <string>.findAll(<pattern>)
        | <string>.findAll(<pattern>, <int>) | [<string>, <string>]""",
    ),
    "map": (
        "{'a': 1} | {'a': 1, 'b-c': 2} | D.counts.transformMap(k, v, int(v))",
        "{<string>: <int>} | {?'a': <optional>} | <map>.transformMap(k, v, v > 1, v * <int>)",
    ),
    "optional": (
        "optional.of(1) | D.?n.optMap(x, int(x)) | D.?absent.?deeper.optMap(x, int(x))",
        """<ints>[?<int>] | <map>[?<string>] | <map>.?a | optional.ofNonZeroValue(<int>) | <optional>.or(<optional>)
        | <optional>.optFlatMap(x, <ints>[?x]) | <ints>.first()""",
    ),
    "any": ("null", "<int> | <double> | <string> | <bool> | <ints> | <uint>"),
    "quantity": (
        "quantity(<amount>)",
        "<quantity>.add(<quantity>) | <quantity>.sub(<quantity>) | <quantity>.add(3) | quantity(<amount>)",
    ),
    "duration": (
        "duration('90m') | duration('-1.5s') | duration('2562047h') | duration(<span>)",
        "(<duration> + <duration>) | (<time> - <time>)",
    ),
    "time": (
        "timestamp('2024-02-29T23:30:00Z') | timestamp('2051-07-01T00:00:00.25+05:30') | timestamp(0)",
        "(<time> + <duration>) | (<time> - <duration>)",
    ),
    "url": ("url(<link>)", ""),
    "ip": ("ip(<address>)", "ip(<address>) | <cidr>.ip()"),
    "cidr": ("cidr(<network>)", "cidr(<network>) | <cidr>.masked()"),
    "semver": ("semver(<version>) | semver(<version>, true)", ""),
    "format": (
        """format.dns1123Label() | format.dns1035Label() | format.dns1123Subdomain() | format.qualifiedName()
        | format.labelValue() | format.dns1123LabelPrefix() | format.uuid() | format.date() | format.byte()""",
        "",
    ),
    "pattern": (r"'l+' | '^[a-z]*$' | '' | r'\w' | 'o?' | '(?i)B'", ""),
    "zone": ("'UTC' | '-08:00' | 'Asia/Kolkata' | 'America/New_York' | 'Nowhere'", ""),
}

# Text to parse. It is joined to something from DATA, since jobgate refuses a literal that cannot be parsed at load.
TEXTS = {
    "numeral": "12 -3 +4 1.5 1e3 0x10 inf x 9223372036854775808 .5 5.",
    "span": "1h 1.5h 4.35s -2m3s 0 1d 5 1us",
    "amount": "0 1 500m 1000m 1.0 1.5Gi 2Gi 1536Mi 1k 1.5k 1e3 12e-1 -2 100Ti 1n 1K 1GB +3 5.",
    "link": """https://example.com https://u:p@example.com:8443/a%2Fb/c?k=a+b&k=c#f /only/a/path example.com
        https://[::1]:80/ HTTP://Example.com/\u00e9 https://a:b/ mailto:x https://example.com/%zz
        https://example.com#f""",
    "address": """10.0.0.1 127.0.0.1 0.0.0.0 169.254.1.1 224.0.0.9 255.255.255.255 010.0.0.1 1.2.3 :: ::1 fe80::1
        ff02::1
        2001:db8::1 2001:DB8:0::1 ::ffff:1.2.3.4 ::1.2.3.4 fe80::1%eth0""",
    "network": "10.0.0.0/8 10.0.0.1/8 10.0.0.0/24 0.0.0.0/0 10.0.0.0/33 10.0.0.0 10.0.0.0/08 2001:db8::/32 ::/0",
    "version": "1.2.3 1.10.0 1.2.3-rc.1 1.2.3-rc.10 1.2.3-1 1.2.3+b v1.2.3 1.2 01.2.3 1.2.3-01 1 1.2-rc",
    "name": "a a-b a- 1a A a.b a.b/c_d -a 2024-02-30 2024-02-29 aGk= 123e4567-e89b-12d3-a456-426614174000",
}


def _choices(text):
    return [choice.strip() for choice in re.split(r"\s\|\s", text) if choice.strip()]


def _expand(rng, kind, depth, data):
    if kind in TEXTS:
        return f"('{rng.choice(TEXTS[kind].split())}' + string({data}.words[2]))"
    leaves, forms = map(_choices, GRAMMAR[kind])
    form = rng.choice(forms if forms and depth > 0 and rng.random() < 0.8 else leaves)
    return _fill(rng, form, depth, data)


def _fill(rng, form, depth, data):
    form = re.sub(r"\bD\.", data + ".", form)
    return re.sub(r"<([a-z]+)>", lambda hole: _expand(rng, hole[1], depth - 1, data), form)


def expressions(seed, count, data):
    """`data` is the expression that gives DATA. Each form of a bool is used in turn."""
    rng = random.Random(seed)
    forms = _choices(GRAMMAR["bool"][1])
    return [_fill(rng, forms[i % len(forms)], rng.randint(1, 3), data) for i in range(count)]
