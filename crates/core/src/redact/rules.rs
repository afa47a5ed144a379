//! What a secret looks like.

/// A rule cannot be added without samples to catch and look-alikes to leave alone.
pub(super) struct Rule {
    /// One of these is in every match, in any letter case.
    pub anchors: &'static [&'static str],
    /// A quick test of what comes after an anchor, which spares most prose the pattern.
    pub followed_by: fn(&[u8]) -> bool,
    /// The last group that takes part is the secret; with none, the whole match is.
    pub pattern: &'static str,
    /// Given the match up to the value, the value and the text after it: is it really a secret?
    pub confirm: fn(&str, &str, &str) -> bool,
    #[cfg_attr(not(test), expect(dead_code))]
    pub catches: &'static [&'static str],
    #[cfg_attr(not(test), expect(dead_code))]
    pub spares: &'static [&'static str],
}

const NAMES: &[&str] = &["pass", "pwd", "secret", "token", "key", "credential", "auth", "dsn"];

pub(super) const RULES: [Rule; 12] = [
    Rule {
        anchors: &[
            "sk-",
            "sk_",
            "rk_",
            "ghp_",
            "gho_",
            "ghu_",
            "ghs_",
            "ghr_",
            "github_pat_",
            "glpat-",
            "xox",
            "xapp-",
        ],
        followed_by: long_run,
        pattern: r"\b(?:sk-[\w-]{20,}|[sr]k_(?:live|test)_\w{10,}|sk_\w{32,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w.-]{16,}\w|(?:xox[a-z]|xapp)-[\w-]{10,})",
        confirm: |_, value, _| value.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase()),
        catches: &[
            "key: «sk-·ant-api03-FAKEFAKEFAKEFAKEFAKE0000-FAKEAA»",
            "use «ghp_·FAKE0000FAKE0000FAKE0000FAKE0000FAKE».",
            "金鑰«sk_·live_FAKE0000FAKE0000»在這",
            "«xoxb-·1111111111-FAKEFAKEFAKE»",
        ],
        spares: &["task-management-and-scheduling-service-2", "sk-learn-compatible-estimator-api"],
    },
    Rule {
        anchors: &[
            "akia",
            "asia",
            "aiza",
            "ya29.",
            "gocspx-",
            "npm_",
            "pypi-",
            "hf_",
            "gsk_",
            "xai-",
            "pplx-",
            "r8_",
            "sg.",
            "dop_v1_",
            "shpat_",
            "whsec_",
            "lin_api_",
            "ntn_",
            "sbp_",
            "hvs.",
            "dckr_pat_",
            "tskey-",
            "age-secret-key-",
        ],
        followed_by: long_run,
        pattern: r"\b(?:A[KS]IA[A-Z0-9]{16}\b|SG\.[\w-]{16,}\.[\w-]{16,}|(?:npm|hf|gsk|r8|dop_v1|shpat|whsec|lin_api|ntn|sbp)_[A-Za-z0-9]{24,}|(?:AIza|ya29\.|GOCSPX-|pypi-Ag|xai-|pplx-|hvs\.|dckr_pat_|tskey-|AGE-SECRET-KEY-)[\w-]{24,})",
        confirm: |_, value, _| value.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase()),
        catches: &[
            "id «AKIA·FAKEFAKEFAKE0000» here",
            "«AIza·FAKE0000FAKE0000FAKE0000FAKE0000FAK»",
            "«hf_·FAKEfakeFAKEfakeFAKEfakeFAKEfake00»",
        ],
        spares: &["npm_config_offline_and_some_more_words", "asia-northeast1-b"],
    },
    Rule {
        anchors: &["eyj"],
        followed_by: long_run,
        pattern: r"\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
        confirm: |_, _, _| true,
        catches: &["jwt «eyJ·hbGciOiJub25lIn0.eyJzdWIiOiJmYWtlIn0.ZmFrZQ» expired"],
        spares: &["starts with eyJhbGciOi"],
    },
    Rule {
        anchors: &["private key"],
        followed_by: |rest| rest.starts_with(b"-") || rest.starts_with(b" BLOCK"),
        pattern: r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----(?:(?s:.*?)-----END [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----|(?:(?:\s|\\n)+[A-Za-z0-9+/=]{16,})+)",
        confirm: |_, _, _| true,
        catches: &[
            "a «-----BEGIN RSA ·PRIVATE KEY-----\nRkFLRQ==\n-----END RSA PRIVATE KEY-----» b",
            "cut short «-----BEGIN ·PRIVATE KEY-----\nRkFLRUZBS0VGQUtFRkFLRQ\nRkFLRUZBS0VGQUtFRkFL»\nand so on",
        ],
        spares: &["-----BEGIN PUBLIC KEY-----", "where is the private key?"],
    },
    Rule {
        anchors: &["://"],
        followed_by: |rest| {
            rest.iter().take(512).take_while(|&&b| b != b'/' && !b.is_ascii_whitespace()).any(|&b| b == b'@')
        },
        pattern: r#"://(?:[^\s:/@"'`]*:([^\s/"'`]+)|([\w-]{24,}))@"#,
        confirm: |_, value, _| !is_placeholder(value),
        catches: &[
            "pg://app:«hunter22»@db/x",
            "redis://:«p@ss»@cache",
            "https://«0123456789abcdef0123456789»@host/r.git",
        ],
        spares: &[
            "http://db:5432/x",
            "ssh://git@host/r.git",
            "pg://app:${DB_PASSWORD}@db",
            "http://host:80/@scope/pkg",
        ],
    },
    Rule {
        anchors: &["hooks.slack.com/", "/api/webhooks/", "sig=", "signature="],
        followed_by: |_| true,
        pattern: r"(?:hooks\.slack\.com/\w+/|/api/webhooks/\d+/|[?&](?:sig|(?i:[\w-]*signature))=)([\w/%+=-]{16,})",
        confirm: |_, _, _| true,
        catches: &[
            "https://hooks.slack.com/services/«T000/B000/·FAKEFAKEFAKE»",
            "https://host/f?a=1&sig=«FAKE0000%2BFAKE0000»&b=2",
        ],
        spares: &["POST /api/webhooks/github"],
    },
    Rule {
        anchors: &["authorization", "bearer ", "cookie"],
        followed_by: |rest| assigned(rest) || long_run(rest),
        pattern: r#"(?i)\b(?:authorization\\?["']?[ \t]*[:=][ \t]*\\?["']?(?:(?:bearer|basic|token|digest|apikey|bot)[ \t]+)?([\w.~+/=:-]{6,})|bearer[ \t]+([\w.~+/=-]{11,}[\w=])|cookie["']?:[ \t]*["']?([\w.-]+=[^\n"'`]+))"#,
        confirm: |before, value, _| {
            let scheme = before.split([':', '=']).nth(1).is_some_and(|s| s.contains(char::is_alphabetic));
            !is_placeholder(value) && (looks_random(value) || (scheme && value.len() >= 8))
        },
        catches: &[
            "curl -H 'Authorization: Basic «ZmFrZTpmYWtl»' host",
            "send Bearer «abc123def456ghi789».",
            "-H \"Cookie: «sid=abc123; theme=dark»\"",
        ],
        spares: &[
            "Authorization: Bearer $TOKEN",
            "bearer authentication fails",
            "Authorization: required",
            "Authorization: Bearer header",
        ],
    },
    Rule {
        anchors: NAMES,
        followed_by: assigned,
        pattern: r#"(?i)[\w.-]*(?:pass|pwd|secret|token|key|credential|auth|dsn)\w*(?:\\?["'`]|\*\*)?\]?[ \t]*(?::=|=>|[:=])(?:\*\*)?[ \t]*(?:\\"([^"\n\\]+)|"([^"\n]+)"|'([^'\n]+)'|`([^`\n]+)`|["']?([^\s"'`=\\][^\s"'`\\]*))"#,
        confirm: assigns_secret,
        catches: &[
            "SHOP_DB_PASSWORD=«hunter2-correct-horse» python3 -m unittest",
            "export PGPASSWORD=«letmein»",
            r#"{"api_key": "«abcd efgh»", "n": 1}"#,
            r#"-d "{\"password\":\"«opensesame»\"}""#,
            "db:\n  password: «opensesame»\n  port: 5",
            "X-Api-Key: «0a1b2c3d4e5f»",
            "**Password:** `«tr0ub4dor»`",
            "STRIPE_KEY=«abcdef123456»",
            "clientSecret = '«shhh-very»'",
            "https://host/?access_token=«a1b2c3d4e5»",
            "token: password=«hunter2»",
        ],
        spares: &[
            "client.post(url, token=token)",
            "max_tokens=4096",
            "password: string;",
            "the token: it expires",
            "API_KEY=$OPENAI_API_KEY",
            "token = os.environ[\"TOKEN\"]",
            "TOKEN_FILE=/run/secrets/token",
            "cache key: 9c1d2e4f00ab",
            "key: \"user_id\"",
            "tests pass: 1309/1309",
            "author: dev42x",
            "const password = readPassword(input)",
            "TOKEN_OPTIMIZER_RUNTIME=codex",
            "auth::refresh_token2",
        ],
    },
    Rule {
        anchors: &["-pass", "-secret", "-token", "-key", "-apikey"],
        followed_by: |rest| rest.iter().take(64).find(|b| !b.is_ascii_alphabetic()) == Some(&b' '),
        pattern: r#"(?i)--[a-z-]*(?:pass|password|passwd|passphrase|secret|token|key) +(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"'`-][^\s"'`]*[^\s"'`.,;:)]))"#,
        confirm: |before, value, _| {
            let flag = before.split(' ').next().unwrap_or_default();
            (flag == "--pass" || secrecy(flag) != Secrecy::None) && !is_placeholder(value) && !is_plain_word(value)
        },
        catches: &["login --password «hunter2» --verbose", "deploy --api-key '«a b c»'", "login --token «letmein»"],
        spares: &["the --token flag", "login --password-stdin host", "sort --sort-key name2"],
    },
    Rule {
        anchors: &["password", "passphrase", "secret", "token", "api key", "access key", "access_key"],
        followed_by: precedes_value,
        pattern: r#"(?i)\b(?:password|passphrase|secret|token|api key|access key|\w*secret_access_key|_authToken)(?: is| was| to)? +(?:"([^"\n]+)"|'([^'\n]+)'|`([^`\n]+)`|([^\s"'`-][^\s"'`]*[^\s"'`.,;:)]))"#,
        confirm: |before, value, _| {
            let is_chosen = secrecy(before.split(' ').next().unwrap_or_default()) == Secrecy::Password;
            let is_code = value.contains([' ', '(']) || (value.contains(['/', '.']) && !before.contains('_'));
            looks_random(value) && !is_code && !is_placeholder(value) && (is_chosen || value.len() >= 16)
        },
        catches: &["the password is «hunter2x».", "my token «0a1b2c3d4e5f6a7b8c9d» expired"],
        spares: &["the password is wrong", "token refresh", "the token is base64"],
    },
    Rule {
        anchors: &["curl ", "mysql", "mariadb", "sshpass ", "docker login ", "redis-cli "],
        followed_by: |_| true,
        pattern: r#"\b(?:curl\b[^|;&]*?\s(?:-u ?|--user[ =])["']?[^\s:"']*:|(?:mysql|mariadb)\w* (?:[^\n|;&]*? )?-p["']?|(?:sshpass|docker login) (?:[^\n|;&]*? )??-p ?["']?|redis-cli (?:[^\n|;&]*? )?-a ["']?)([^\s"'`]+)"#,
        confirm: |_, value, _| !is_placeholder(value),
        catches: &[
            "curl -s -u admin:«hunter2» host",
            "mysql -u root -p«hunter2» shop",
            "sshpass -p «hunter2» ssh -p 22 box",
        ],
        spares: &["mysql -u root -p shop", "mkdir -p mysql", "curl -u admin:$PASS host"],
    },
    Rule {
        anchors: &[
            "mot de passe",
            "contraseña",
            "senha",
            "kennwort",
            "пароль",
            "Пароль",
            "密码",
            "密碼",
            "密钥",
            "パスワード",
            "비밀번호",
        ],
        followed_by: |_| true,
        pattern: r#"(?:(?i:mot de passe|senha|kennwort)|(?u:[Cc]ontraseña|пароль|Пароль|密码|密碼|密钥|パスワード|비밀번호))(?u: |:|=|：|是|为|為|は|는|est|es|ist|é)+["'`]?([!#-&(-+\-/-_a-~]{6,})"#,
        confirm: |_, value, _| looks_random(value) && !is_placeholder(value),
        catches: &["le mot de passe est «hunter2x».", "密码是«hunter2x»，别忘了"],
        spares: &["le mot de passe est incorrect"],
    },
];

#[derive(PartialEq, Clone, Copy)]
enum Secrecy {
    None,
    /// A key or token, which is long and random.
    Token,
    /// Something that a person chose, which may be a plain word.
    Password,
}

/// What a variable, field or flag of this name holds.
fn secrecy(name: &str) -> Secrecy {
    let shouted = !name.contains(char::is_lowercase);
    let joined = name.to_ascii_lowercase().replace(['_', '-', '.'], "");
    let stem = joined.trim_end_matches(|c: char| c.is_ascii_digit());
    let stem =
        ["base", "value", "prod", "staging", "dev", "test"].iter().find_map(|s| stem.strip_suffix(s)).unwrap_or(stem);
    let ends = |suffixes: &[&str]| suffixes.iter().any(|suffix| stem.ends_with(suffix));
    let compound = name.trim_start_matches('-').contains(['_', '-']);
    let kinds = [
        "api",
        "access",
        "secret",
        "private",
        "account",
        "signing",
        "encryption",
        "master",
        "license",
        "auth",
        "client",
    ];
    if ends(&["password", "passwd", "passwort", "passphrase"])
        || (compound && ends(&["pass", "pwd"]) && !ends(&["bypass"]))
    {
        Secrecy::Password
    } else if ends(&["secret", "token", "credential", "credentials"])
        || (shouted && compound && ends(&["key", "auth", "dsn"]))
        || stem.strip_suffix("key").is_some_and(|start| kinds.iter().any(|kind| start.ends_with(kind)))
    {
        Secrecy::Token
    } else {
        Secrecy::None
    }
}

fn assigns_secret(before: &str, value: &str, after: &str) -> bool {
    let name = before.split(|c: char| !(c.is_ascii_alphanumeric() || "_-.".contains(c))).next().unwrap_or_default();
    let kind = secrecy(name);
    if kind == Secrecy::None || is_placeholder(value) || value.starts_with(':') {
        return false;
    }
    let quoted = before.ends_with(['"', '\'']);
    let shell = before.ends_with('=') && (name.starts_with('-') || !name.contains(char::is_lowercase));
    if quoted || shell {
        return kind == Secrecy::Password || value.len() >= 6;
    }
    let bare = value.trim_end_matches([',', ';', ')', '}', '.']);
    let is_code = bare.contains(['(', '[', '<', '='])
        && !bare.ends_with('=')
        && !looks_random(bare.split(['(', '[', '<', '=']).next().unwrap_or_default());
    let ends_line = bare == value && after.chars().find(|&c| c == '\n' || !c.is_whitespace()).is_none_or(|c| c == '\n');
    let chosen = kind == Secrecy::Password && (ends_line || before.ends_with('=')) && secrecy(bare) == Secrecy::None;
    !is_code && !is_placeholder(bare) && (looks_random(bare) || (chosen && !is_plain_word(bare) && !bare.contains('.')))
}

/// A reference to a secret, or a mask, rather than the secret.
fn is_placeholder(value: &str) -> bool {
    let variable = value.strip_prefix('$').is_some_and(|name| {
        name.starts_with(['{', '(']) || name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
    });
    let path = ["~/", "./", "../"].iter().any(|start| value.starts_with(start))
        || (value.starts_with('/')
            && value[1..].contains('/')
            && !value.contains(['+', '='])
            && !value[2..].contains(char::is_uppercase));
    variable
        || path
        || value.starts_with(['<', '{'])
        || value.starts_with("process.env")
        || value.chars().all(|c| "*.x…".contains(c))
        || ["true", "false", "null", "none", "nil", "redacted"].iter().any(|word| value.eq_ignore_ascii_case(word))
}

/// A word that follows "password" in prose and in type declarations.
fn is_plain_word(value: &str) -> bool {
    const WORDS: &str = "string str text bytes any required optional undefined flag option argument parameter value is \
        and or to for in on with when the a that which was now so as if";
    WORDS.split(' ').any(|word| value.eq_ignore_ascii_case(word))
}

fn looks_random(value: &str) -> bool {
    let has = |test: fn(&u8) -> bool| value.as_bytes().iter().any(test);
    let case_changes = value.as_bytes().windows(2).filter(|w| w[0].is_ascii_lowercase() && w[1].is_ascii_uppercase());
    let mixed = has(u8::is_ascii_alphabetic) && (has(u8::is_ascii_digit) || has(|b| b"!@#%^+".contains(b)));
    value.len() >= 6 && (mixed || (value.len() >= 16 && case_changes.count() * 5 >= value.len()))
}

/// Whether the next word, past "is" and the like, is more than lower-case letters.
fn precedes_value(rest: &[u8]) -> bool {
    let mut words =
        rest[..rest.len().min(128)].strip_prefix(b" ").unwrap_or_default().split(|&byte| byte == b' ').take(8);
    let value =
        words.find(|word| ![&b""[..], b"is", b"was", b"to"].iter().any(|filler| word.eq_ignore_ascii_case(filler)));
    value.is_some_and(|value| {
        value.len() >= 6 && value.iter().take(64).any(|byte| !byte.is_ascii_lowercase() && !b".,;:)".contains(byte))
    })
}

fn long_run(rest: &[u8]) -> bool {
    rest.get(..8).is_some_and(|run| run.iter().all(|b| b.is_ascii_alphanumeric() || b"_-.".contains(b)))
}

fn assigned(rest: &[u8]) -> bool {
    let skipped = |b: &&u8| b.is_ascii_alphanumeric() || b"_\"'`\\*]".contains(b);
    let mut after_name = rest.iter().take(64).skip_while(skipped).skip_while(|b| b" \t".contains(b));
    matches!(after_name.next(), Some(b':' | b'='))
}
