"""Text in other encodings, locales and collations than those of the SQL tests' databases."""

from harness.cluster import Cluster
from harness.residency import SUPPORT
from harness.scenario import Scenario
from harness.session import Session, SqlError

# Letters with special rules for their case, and the marks and neighbours that trigger those rules.
TRICKY = (
    "aIiJ\u012e\u0130\u0131\u00cc\u00df\u00c9\u01c5\ufb01 \u03a3\u03c3\u03ac\u03b1\u03b9\u03c5"
    "\u03ae\u03b7\u0390\u1fb3\u0300\u0301\u0307\u0308\u0323\u0345"
)
ORDINARY_WORDS = [
    "Istanbul",
    "\u00c9T\u00c9",
    "\u041c\u043e\u0441\u043a\u0432\u0430",
    "\u6771\u4eac",
]
CASES = "ARRAY['lower(s)', 'upper(s)']"

BYTEWISE = ["a = b", "a < b", "starts_with(a, b)", "octet_length(a)", "upper(a)", "a ILIKE 'A%'"]
BY_CHARACTERS = [
    "length(a)",
    "substr(a, 2, 1)",
    "right(a, 1)",
    "strpos(a, b)",
    "btrim(a, b)",
    "ascii(a)",
    "split_part(a, b, 1)",
    "a ILIKE b",
    "a LIKE '_a'",
    "a LIKE '%a%'",
]


def array(values: list[str]) -> str:
    return "ARRAY[" + ", ".join(f"$${value}$$" for value in values) + "]"


class TextLocales(Scenario):
    cluster: Cluster

    @classmethod
    def setUpClass(cls) -> None:
        # One cluster, so that the tests share their kernels.
        cls.cluster = cls.enterClassContext(Cluster())

    def create_or_skip(self, session: Session, statement: str) -> None:
        try:
            session.execute(statement)
        except SqlError as error:
            if "locale" in error.message.text or "ICU" in error.message.text:
                self.skipTest(error.message.text)
            raise

    def open_database(self, name: str, options: str) -> Session:
        with self.cluster.connect() as session:
            self.create_or_skip(session, f"CREATE DATABASE {name} TEMPLATE template0 {options}")
        session = self.connect_forced(self.cluster, name)
        session.execute("CREATE EXTENSION pg_offload; CREATE EXTENSION pgtap")
        session.execute("SET pg_offload.enabled = off; SELECT no_plan()")
        for path in sorted(SUPPORT.glob("*.sql")):
            session.execute(path.read_text(encoding="utf-8"))
        return session

    def check(self, session: Session, assertion: str) -> None:
        self.assertRegex(session.value(f"SELECT {assertion}"), "^ok ")

    def check_declined(self, session: Session, condition: str, error: str = "NULL") -> None:
        query = f"SELECT a FROM pairs WHERE {condition}"
        self.check(session, f"stays_on_host($${query}$$, 'a', error => {error})")

    def create_pairs(self, session: Session, letters: str) -> None:
        """Every two words of up to two of the letters."""
        session.execute(
            f"""CREATE TABLE pairs AS
                WITH letters AS (SELECT unnest({array(["", *letters])}) AS s),
                     words AS (SELECT DISTINCT x.s || y.s AS s FROM letters x, letters y)
                SELECT x.s AS a, y.s AS b FROM words x, words y"""
        )

    def check_case(self, session: Session, collation: str) -> None:
        session.execute(f'CREATE TABLE words (s text COLLATE "{collation}")')
        session.execute(f"INSERT INTO words SELECT unnest({array(ORDINARY_WORDS)})")
        self.check(session, f"same_results('words', {CASES})")
        session.execute(
            f"""WITH letters AS (SELECT unnest({array(["", *TRICKY])}) AS s)
                INSERT INTO words SELECT x.s || y.s || z.s FROM letters x, letters y, letters z;
                INSERT INTO words SELECT chr(code) FROM generate_series(1, 9999) code"""
        )
        # Apart, since a row that one of them leaves to PostgreSQL would not test the other.
        for function in ("lower", "upper"):
            self.check(session, f"same_results('words', ARRAY['{function}(s)'], NULL)")
        session.execute("DROP TABLE words")

    def check_language(self, session: Session) -> None:
        self.check_case(session, "default")
        self.create_pairs(session, "aB\u00e9\u00c9%")
        offloaded = ["a = b", "a ILIKE b", "a ~<~ b", 'a < b COLLATE "C"']
        self.check(session, f"same_results('pairs', {array(offloaded)})")
        self.check_declined(session, "a < b")
        self.check_declined(session, "a::char(2) >= 'B'")

    def test_english_from_libc(self) -> None:
        self.check_language(self.open_database("english", "LOCALE 'en_US.UTF-8'"))

    def test_english_from_icu(self) -> None:
        self.check_language(self.open_database("icu", "LOCALE_PROVIDER icu ICU_LOCALE 'en-US'"))

    def test_languages_with_their_own_rules_of_case(self) -> None:
        session = self.open_database("languages", "")
        for language in ("tr", "lt", "el"):
            self.create_or_skip(
                session, f"CREATE COLLATION {language} (provider = icu, locale = '{language}')"
            )
            self.check_case(session, language)

    def test_c_utf8_is_ordered_as_stock_wherever_it_runs(self) -> None:
        session = self.open_database("c_utf8", "")
        self.create_pairs(session, "aB\u00e9\uffee\U0001f600")
        query = "SELECT a, b FROM pairs WHERE a <> '' AND a < b"
        self.check(session, f"same_as_stock($${query}$$, host_filter => true)")

    def test_a_nondeterministic_collation_stays_on_the_host(self) -> None:
        session = self.open_database("nondeterministic", "")
        self.create_or_skip(
            session,
            "CREATE COLLATION caseless"
            " (provider = icu, locale = 'und-u-ks-level2', deterministic = false)",
        )
        self.create_pairs(session, "aA")
        session.execute("ALTER TABLE pairs ALTER a TYPE text COLLATE caseless")
        for condition in ("a = b", "a <> 'A'", "a <= b", "a::bpchar = 'A'"):
            self.check_declined(session, condition)
        # PostgreSQL 18 has learned these.
        is_new = int(session.value("SHOW server_version_num")) >= 180000
        for condition in ("a LIKE 'a'", "strpos(a, b) = 1"):
            self.check_declined(session, condition, "NULL" if is_new else "'0A000'")
        for condition in ("a ILIKE b", "a ^@ b"):
            self.check_declined(session, condition, "'0A000'")

    def test_single_byte_encodings(self) -> None:
        for encoding in ("latin1", "sql_ascii"):
            session = self.open_database(encoding, f"ENCODING {encoding} LOCALE 'C'")
            # In LATIN1, the first two would be one character of UTF-8.
            self.create_pairs(session, "\u00c3\u00a9aA_")
            session.execute("SET client_encoding = latin1")
            self.check(session, f"same_results('pairs', {array(BYTEWISE)})")
            self.check(session, f"same_results('pairs', {array(BY_CHARACTERS)})")

    def test_case_beyond_ascii_needs_utf8(self) -> None:
        session = self.open_database(
            "latin1_icu", "ENCODING latin1 LOCALE 'C' LOCALE_PROVIDER icu ICU_LOCALE 'fr'"
        )
        self.create_pairs(session, "\u00e9\u00c9")
        self.check_declined(session, "lower(a) = b")
        self.check_declined(session, "a ILIKE b")

    def test_euc_jp(self) -> None:
        session = self.open_database("euc_jp", "ENCODING euc_jp LOCALE 'C'")
        # The two bytes of the third are also found across two of the first.
        self.create_pairs(session, "\u3042\u3044\u25b3aA")
        self.check(session, f"same_results('pairs', {array(BYTEWISE)})")
        for expression in BY_CHARACTERS:
            error = "'54000'" if expression == "ascii(a)" else "NULL"
            self.check_declined(session, f"({expression}) IS NOT NULL", error)
