//! How well each session answers a query, and how sure we can be. `docs/hints.md` explains the evidence.

use foldhash::HashMap;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::index::{Field, Index, Row};
use super::words::{self, Shape};
use super::{Highlighter, Intent, vocabulary};

/// The start and end of a long prompt are the user's own words; the middle is pasted.
const MAX_QUERY: usize = 1200;
const MAX_TERMS: usize = 48;
/// A term's newest postings in a project. One with more says little about which session is meant.
const MAX_POSTINGS: usize = 1500;
/// How many other projects are looked at to see whether a term belongs to all developer talk.
const MAX_SPREAD: u32 = 6;
const MAX_CORRECTIONS: usize = 3;

/// Why a session matches a query.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Evidence {
    /// The query's telling words that the session has.
    pub matched: Vec<String>,
    /// The query's telling words that it lacks.
    pub missing: Vec<String>,
    /// How much it has of the query, with rare words and prominent places counting most; about 1 for each such word.
    pub amount: f32,
    /// The share of the query that it has, by weight.
    pub coverage: f32,
    /// The share of the query that its title, its user's words and its changed paths have.
    pub prominence: f32,
    /// How much of the query one passage holds, on the scale of `amount`.
    pub nearness: f32,
    /// How much of the query it has word for word, as identifiers and as neighbouring words.
    pub phrases: f32,
    /// Its lead over the next session, from 0 to 1.
    pub lead: f32,
    /// Whether the query speaks of earlier work.
    pub resuming: bool,
}

impl Evidence {
    /// From 0 to 1: how sure it is that the query is about this session.
    pub fn confidence(&self) -> f64 {
        let odds = -6.0
            + 1.0 * self.amount.min(4.0)
            + 4.0 * self.coverage
            + 1.0 * self.prominence
            + 0.5 * self.nearness.min(4.0)
            + 1.0 * self.phrases.min(2.0)
            + 1.0 * self.lead
            + if self.resuming { 1.0 } else { 0.0 };
        1.0 / (1.0 + f64::from(-odds).exp())
    }

    fn score(&self) -> f32 {
        self.amount + 0.5 * self.nearness + 0.5 * self.phrases
    }
}

/// A session that has some of a query.
pub(super) struct Ranked {
    pub session: i64,
    pub evidence: Evidence,
    /// The passage that matches best, and its turn.
    pub passage: (String, u32),
}

/// The sessions that a query is asked of.
pub(super) struct Pool {
    /// Their projects; `None` for all.
    pub projects: Option<Vec<i64>>,
    /// The size in passages and the last active second of each.
    pub sessions: HashMap<i64, (u32, i64)>,
}

struct Term {
    text: String,
    written: String,
    shape: Shape,
    /// The term before it in the query.
    follows: Option<usize>,
    weight: f32,
    rows: Vec<Row>,
}

/// A query with its postings.
pub(super) struct Ranking<'a> {
    index: &'a Index,
    terms: Vec<Term>,
    resuming: bool,
    /// Each session that has a term, best first by what the postings alone say.
    pub order: Vec<(i64, Evidence)>,
}

impl<'a> Ranking<'a> {
    pub fn new(index: &'a Index, query: &str, pool: &Pool) -> rusqlite::Result<Self> {
        let mut ranking =
            Self { index, terms: parse(query), resuming: Intent::of(query) == Intent::Continue, order: Vec::new() };
        let all_projects: u32 = index.database.query_row("SELECT count(*) FROM projects", [], |row| row.get(0))?;
        let mut corrections = 0;
        for term in &mut ranking.terms {
            let is_common = vocabulary::is_common(&term.text);
            term.rows = index.postings(&term.text, pool)?;
            let mut spread = if is_common { MAX_SPREAD } else { index.spread(&term.text, pool)? };
            if term.rows.is_empty()
                && spread == 0
                && term.shape == Shape::Word
                && term.written.len() >= 5
                && corrections < MAX_CORRECTIONS
            {
                corrections += 1;
                if let Some(meant) = index.nearest_term(&term.text)? {
                    (term.rows, spread) = (
                        index.postings(&meant, pool)?,
                        if vocabulary::is_common(&meant) { MAX_SPREAD } else { index.spread(&meant, pool)? + 1 },
                    );
                    term.text = meant;
                }
            }
            let elsewhere = spread as f32 / all_projects.saturating_sub(1).clamp(2, MAX_SPREAD).max(spread) as f32;
            term.weight = weight(term, is_common, elsewhere, pool);
        }
        ranking.order = ranking.tally(pool);
        Ok(ranking)
    }

    pub fn highlighter(&self) -> Highlighter {
        Highlighter::of_terms(self.terms.iter().map(|term| term.text.clone()).collect())
    }

    fn tally(&self, pool: &Pool) -> Vec<(i64, Evidence)> {
        let total: f32 = self.terms.iter().map(|term| term.weight).sum();
        let mut sessions = HashMap::<i64, Evidence>::default();
        let mut passages = HashMap::<Row, f32>::default();
        for term in &self.terms {
            for rows in term.rows.chunk_by(|a, b| a.session() == b.session()) {
                let evidence = sessions.entry(rows[0].session()).or_default();
                let is_prominent =
                    rows.iter().any(|row| matches!(row.field(), Field::Headline | Field::User | Field::Path));
                evidence.amount += term.weight * strength(rows, pool.sessions[&rows[0].session()].0);
                evidence.coverage += term.weight / total;
                evidence.prominence += if is_prominent { term.weight / total } else { 0.0 };
                for &row in rows {
                    let near = passages.entry(row).or_default();
                    *near += term.weight;
                    evidence.nearness = evidence.nearness.max(*near);
                }
            }
        }
        let mut order: Vec<_> = sessions.into_iter().collect();
        order.sort_unstable_by(|a, b| {
            b.1.score()
                .total_cmp(&a.1.score())
                .then_with(|| (pool.sessions[&b.0].1, b.0).cmp(&(pool.sessions[&a.0].1, a.0)))
        });
        order
    }

    /// Reads the best passages of the `chosen` sessions for phrases, and orders them for good.
    pub fn examine(&self, chosen: Vec<(i64, Evidence)>) -> rusqlite::Result<Vec<Ranked>> {
        let mut ranked = chosen
            .into_iter()
            .map(|(session, evidence)| self.examine_one(session, evidence))
            .collect::<Result<Vec<_>, _>>()?;
        ranked.sort_by(|a, b| b.evidence.score().total_cmp(&a.evidence.score()));
        let scores: Vec<f32> = ranked.iter().map(|found| found.evidence.score()).collect();
        if let Some(first) = ranked.first_mut() {
            first.evidence.lead = 1.0 - scores.get(1).map_or(0.5, |second| second / scores[0]);
        }
        Ok(ranked)
    }

    fn examine_one(&self, session: i64, mut evidence: Evidence) -> rusqlite::Result<Ranked> {
        let mut passages = HashMap::<Row, f32>::default();
        for term in &self.terms {
            let rows: Vec<Row> = term.rows.iter().copied().filter(|row| row.session() == session).collect();
            rows.iter().for_each(|&row| {
                *passages.entry(row).or_default() += term.weight * if row.field() == Field::Passing { 0.9 } else { 1.0 }
            });
            if term.weight >= 0.3 {
                if rows.is_empty() { &mut evidence.missing } else { &mut evidence.matched }.push(term.written.clone());
            }
            evidence.phrases += if term.shape == Shape::Compound && !rows.is_empty() { term.weight } else { 0.0 };
        }
        let mut best: Vec<(Row, f32)> = passages.into_iter().collect();
        best.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        let (mut passage, mut joined) = (None, vec![false; self.terms.len()]);
        for (row, _) in best.into_iter().take(8) {
            let mut statement = self.index.database.prepare_cached("SELECT text, turn FROM passages WHERE id = ?1")?;
            let (text, turn): (String, u32) = statement.query_row([row.0], |row| row.try_into())?;
            let mut previous = None;
            words::terms(&text, |found, shape, _| {
                if shape != Shape::Compound {
                    let at = self.terms.iter().position(|term| term.text == found);
                    at.filter(|&at| previous.is_some() && self.terms[at].follows == previous)
                        .into_iter()
                        .for_each(|at| joined[at] = true);
                    previous = at;
                }
            });
            // The title is shown anyway, so another passage says more.
            if passage.as_ref().is_none_or(|(field, _)| *field == Field::Headline) {
                passage = Some((row.field(), (text, turn)));
            }
        }
        let pairs = self
            .terms
            .iter()
            .zip(joined)
            .filter(|(_, joined)| *joined)
            .filter_map(|(term, _)| Some((term.weight * self.terms[term.follows?].weight).sqrt()));
        evidence.phrases += pairs.sum::<f32>();
        evidence.resuming = self.resuming;
        Ok(Ranked { session, evidence, passage: passage.map(|(_, passage)| passage).unwrap_or_default() })
    }
}

fn parse(query: &str) -> Vec<Term> {
    let (mut terms, mut previous) = (Vec::<Term>::new(), None);
    // The words that matched are stored and shown, so a secret must not be among them. The first cut only saves work.
    let query =
        crate::text::ends(&crate::redact::clean(&crate::text::ends(query, 16 * MAX_QUERY)), MAX_QUERY).into_owned();
    words::terms(&query, |text, shape, range| {
        let known = terms.iter().position(|term| term.text == text);
        if known.is_none() && terms.len() < MAX_TERMS {
            terms.push(Term {
                text: text.to_owned(),
                written: query[range].to_owned(),
                shape,
                follows: previous.filter(|_| shape != Shape::Compound),
                weight: 0.0,
                rows: Vec::new(),
            });
        }
        if shape != Shape::Compound {
            previous = terms.iter().position(|term| term.text == text);
        }
    });
    terms
}

/// What a term says about which session is meant: about 1 for a rare word, near 0 for one that is everywhere.
fn weight(term: &Term, is_common: bool, elsewhere: f32, pool: &Pool) -> f32 {
    let sessions = if term.rows.len() >= MAX_POSTINGS {
        pool.sessions.len()
    } else {
        term.rows.chunk_by(|a, b| a.session() == b.session()).count()
    };
    // A few imagined sessions keep a word from looking common in a project that has only two.
    let all = pool.sessions.len() as f32 + 4.0;
    let rarity = ((all + 1.0) / (sessions.max(1) as f32)).ln() / (all + 1.0).ln();
    let kind = match term.shape {
        _ if is_common => 0.2,
        Shape::Number if term.text.len() < 3 => 0.4,
        Shape::Pair => 0.5,
        Shape::Compound | Shape::Number | Shape::Word => 1.0,
    };
    kind * (0.15 + 0.85 * rarity) * if is_common { 1.0 } else { 1.0 - 0.5 * elsewhere }
}

/// From 0 to 1: whether a session is about a term, or only mentions it. A long session mentions everything.
fn strength(rows: &[Row], size: u32) -> f32 {
    let worth = |row: &Row| match row.field() {
        Field::Headline => 3.0,
        Field::User => 2.0,
        Field::Path | Field::Error => 1.5,
        Field::Agent => 1.0,
        Field::Passing => 0.6,
    };
    let uses: f32 = rows.iter().map(worth).sum();
    uses / (uses + 0.5 + size as f32 / 80.0)
}

impl Index {
    fn postings(&self, term: &str, pool: &Pool) -> rusqlite::Result<Vec<Row>> {
        let ranges = match &pool.projects {
            Some(projects) => projects
                .iter()
                .map(|&project| (Row::first_of(project, 0), Row::first_of(project + 1, 0), MAX_POSTINGS as i64))
                .collect(),
            None => vec![(0, i64::MAX, -1)],
        };
        let mut statement = self
            .database
            .prepare_cached("SELECT rowid FROM terms WHERE terms MATCH ?1 AND rowid >= ?2 AND rowid < ?3 LIMIT ?4")?;
        let mut rows = Vec::new();
        for (from, until, limit) in ranges {
            for row in statement.query_map(params![quoted(term), from, until, limit], |row| row.get(0).map(Row))? {
                rows.extend(Some(row?).filter(|row| pool.sessions.contains_key(&row.session())));
            }
        }
        Ok(rows)
    }

    /// In how many other projects a term occurs, up to [`MAX_SPREAD`].
    fn spread(&self, term: &str, pool: &Pool) -> rusqlite::Result<u32> {
        let Some(own) = &pool.projects else { return Ok(0) };
        let mut statement =
            self.database.prepare_cached("SELECT rowid FROM terms WHERE terms MATCH ?1 AND rowid >= ?2 LIMIT 1")?;
        let (mut spread, mut from) = (0, 0);
        while spread < MAX_SPREAD {
            let Some(row) =
                statement.query_map(params![quoted(term), from], |row| row.get(0).map(Row))?.next().transpose()?
            else {
                break;
            };
            spread += u32::from(!own.contains(&row.project()));
            from = Row::first_of(row.project() + 1, 0);
        }
        Ok(spread)
    }

    /// The commonest indexed term that is one slip of the finger away. Slips in the first two letters are rare.
    fn nearest_term(&self, term: &str) -> rusqlite::Result<Option<String>> {
        let start: String = term.chars().take(2).collect();
        let mut statement = self
            .database
            .prepare_cached("SELECT term, doc FROM vocabulary WHERE term >= ?1 AND term < ?1 || char(1114111)")?;
        let known =
            statement.query_map([start], |row| <(String, i64)>::try_from(row))?.collect::<Result<Vec<_>, _>>()?;
        let near = known.into_iter().filter(|(known, _)| {
            known.len() >= 4 && known.len().abs_diff(term.len()) <= 1 && strsim::osa_distance(known, term) == 1
        });
        Ok(near.max_by_key(|&(_, uses)| uses).map(|(known, _)| known))
    }
}

/// As a string of the query language, in which nothing is syntax.
fn quoted(term: &str) -> String {
    format!("\"{}\"", term.replace('"', "\"\""))
}
