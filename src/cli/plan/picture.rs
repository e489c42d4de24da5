//! A plan in the terminal. Its size depends on the replicas, not on the cluster.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};

use super::model::{Component, Database, Node, Zone};
use crate::cli::output::{BAD, BOLD, DIM, GOOD, RISKY, styled};
use crate::cli::report::Effect;
use crate::forecast::Verdict;
use crate::text::{counted, listed, printable, shortened};

/// Where the output is no terminal.
const WIDTH: usize = 100;
const NODES_SHOWN: usize = 10;
const ZONES_SHOWN: usize = 12;
const COLOURS: [AnsiColor; 4] = [AnsiColor::Magenta, AnsiColor::Cyan, AnsiColor::Blue, AnsiColor::Yellow];

pub fn draw(databases: &[Database], without: &[String]) -> String {
    if databases.is_empty() {
        return "The cluster has no databases.\n".to_owned();
    }
    let condition = if without.is_empty() { String::new() } else { format!(" without {}", listed(without, 5)) };
    let draw_one = |database: &Database| {
        let style = match database.verdict {
            Verdict::Fits => GOOD,
            Verdict::AtRisk => RISKY,
            Verdict::Stuck => BAD,
        };
        let title = styled(BOLD, &format!("{} {}/{}{condition}:", database.kind, database.namespace, database.name));
        let head = format!("{title} {}\n", styled(style, &database.verdict.to_string()));
        let sections = [head, zones(database), components(database), losses(database), notes(database)];
        sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n")
    };
    databases.iter().map(draw_one).collect::<Vec<_>>().join("\n\n")
}

fn width(text: &str) -> usize {
    anstream::adapter::strip_str(text).map(|part| part.chars().count()).sum()
}

fn padded(text: &str, to: usize) -> String {
    format!("{text}{:1$}", "", to.saturating_sub(width(text)))
}

fn colour(component: usize) -> Style {
    COLOURS[component % COLOURS.len()].on_default()
}

fn zone_name(zone: &Zone) -> &str {
    zone.name.as_deref().unwrap_or("no zone")
}

/// Zones with replicas, or taken away, come before the others are cut.
fn shown_zones(database: &Database) -> Vec<&Zone> {
    let mut zones: Vec<_> = database.zones.iter().collect();
    if zones.len() > ZONES_SHOWN {
        zones.sort_by_key(|zone| zone.nodes.is_empty() && zone.lost_nodes == 0);
        zones.truncate(ZONES_SHOWN);
    }
    zones
}

/// A title and its lines.
type ZoneBox = (String, Vec<String>);

/// A box for each zone, side by side as far as they fit.
fn zones(database: &Database) -> String {
    let replicas = || database.zones.iter().flat_map(|zone| &zone.nodes).flat_map(|node| &node.replicas);
    let has_running = replicas().any(|replicas| replicas.running > 0);
    let boxes: Vec<ZoneBox> = shown_zones(database)
        .into_iter()
        .map(|zone| (styled(BOLD, &shortened(zone_name(zone), 40)), lines(zone, has_running)))
        .collect();
    let inner = boxes
        .iter()
        .flat_map(|(title, lines)| lines.iter().map(|line| width(line)).chain([width(title) + 2]))
        .max()
        .unwrap_or(0);
    let mut text = String::new();
    let columns = terminal_size::terminal_size_of(std::io::stdout()).map_or(WIDTH, |(width, _)| width.0.into());
    for row in boxes.chunks(((columns + 1) / (inner + 5)).max(1)) {
        let mut line = |cell: &dyn Fn(&ZoneBox) -> String| {
            writeln!(text, "{}", row.iter().map(cell).collect::<Vec<_>>().join(" "))
        };
        let _ = line(&|(title, _)| format!("┌─ {title} {}┐", "─".repeat(inner - width(title) - 1)));
        for index in 0..row.iter().map(|(_, lines)| lines.len()).max().unwrap_or(0) {
            let _ = line(&|(_, lines)| format!("│ {} │", padded(lines.get(index).map_or("", String::as_str), inner)));
        }
        let _ = line(&|_| format!("└{}┘", "─".repeat(inner + 2)));
    }
    if database.zones.len() > boxes.len() {
        text += &styled(DIM, &format!("and {}", counted(database.zones.len() - boxes.len(), "more zone")));
        text.push('\n');
    }
    if replicas().any(|replicas| replicas.new > 0) {
        let lead = if has_running { "+ marks one place" } else { "One placement" };
        text += &styled(DIM, &format!("{lead} that the scheduler could pick."));
        text.push('\n');
    }
    text
}

/// Clouds put what tells nodes apart at either end of the name.
fn abridged(name: &str) -> String {
    match name.char_indices().nth_back(22).filter(|_| name.chars().count() > 44) {
        Some((tail, _)) => format!("{}{}", shortened(name, 21), &name[tail..]),
        None => name.to_owned(),
    }
}

fn lines(zone: &Zone, mark_new: bool) -> Vec<String> {
    let shown = &zone.nodes[..zone.nodes.len().min(NODES_SHOWN)];
    let names: Vec<String> = shown.iter().map(|node| printable(&abridged(&node.name)).into_owned()).collect();
    let name_width = names.iter().map(|name| width(name)).max().unwrap_or(0);
    let chips = |node: &Node| {
        let kinds = node.replicas.iter().flat_map(|replicas| {
            [("", replicas.running), (if mark_new { "+" } else { "" }, replicas.new)].map(|kind| (replicas, kind))
        });
        let chips = kinds.filter(|(_, (_, count))| *count > 0).map(|(replicas, (mark, count))| {
            let times = if count > 1 { format!("×{count}") } else { String::new() };
            styled(colour(replicas.index), &format!("{mark}{}{times}", replicas.component))
        });
        chips.collect::<Vec<_>>().join(" ")
    };
    let mut lines: Vec<_> =
        shown.iter().zip(&names).map(|(node, name)| format!("{}  {}", padded(name, name_width), chips(node))).collect();
    let rest = &zone.nodes[shown.len()..];
    if !rest.is_empty() {
        let replicas: u32 = rest.iter().flat_map(|node| &node.counts).sum();
        lines.push(format!("{replicas} on {}", counted(rest.len(), "more node")));
    }
    lines.extend(
        (zone.other_nodes > zone.lost_nodes)
            .then(|| styled(DIM, &counted(zone.other_nodes - zone.lost_nodes, "other node"))),
    );
    lines.extend((zone.lost_nodes > 0).then(|| styled(BAD, &format!("{} gone", counted(zone.lost_nodes, "node")))));
    lines
}

fn table(rows: &[Vec<String>]) -> String {
    let column_width =
        |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| width(cell)).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(column_width).collect();
    let line = |row: &Vec<String>| {
        row.iter().zip(&widths).map(|(cell, &width)| padded(cell, width + 3)).collect::<String>().trim_end().to_owned()
            + "\n"
    };
    rows.iter().map(line).collect()
}

fn components(database: &Database) -> String {
    let has_failover = database.components.iter().any(|component| component.failover.is_some());
    let head = ["Component", "Placed", "Room for failover"]
        .into_iter()
        .take(2 + usize::from(has_failover))
        .map(|title| styled(BOLD, title));
    let row = |(index, component): (usize, &Component)| {
        let placed = styled(
            if component.placed < component.replicas { BAD } else { Style::new() },
            &format!("{} of {}", component.placed, component.replicas),
        );
        let failover = component.failover.as_ref().map(|room| {
            styled(if room.fit == 0 { RISKY } else { Style::new() }, &format!("{} of {}", room.fit, room.wanted))
        });
        vec![styled(colour(index), &component.name), placed, failover.unwrap_or_default()]
    };
    table(&std::iter::once(head.collect()).chain(database.components.iter().enumerate().map(row)).collect::<Vec<_>>())
}

/// What is left of each component when a zone, or its worst node, is lost.
fn losses(database: &Database) -> String {
    let shown =
        || database.components.iter().enumerate().filter(|(_, component)| component.placed > 0 && component.needs > 0);
    let row = |name: String, lost: &dyn Fn(usize) -> u32| {
        let cell = |(index, component): (usize, &Component)| match component.placed - lost(index) {
            left if left >= component.needs => format!("{left} left"),
            left if component.needs > 1 => styled(BAD, &format!("{left} left: no quorum")),
            _ => styled(BAD, "down"),
        };
        std::iter::once(name).chain(shown().map(cell)).collect::<Vec<_>>()
    };
    let mut rows = vec![
        std::iter::once(styled(BOLD, "If this is lost"))
            .chain(shown().map(|(index, component)| styled(colour(index).bold(), &component.name)))
            .collect(),
    ];
    for zone in shown_zones(database).into_iter().filter(|zone| zone.name.is_some() && !zone.nodes.is_empty()) {
        rows.push(row(printable(zone_name(zone)).into_owned(), &|component| zone.counts[component]));
    }
    let nodes = || database.zones.iter().flat_map(|zone| &zone.nodes);
    let fatal: Vec<&Node> = nodes().filter(|node| !node.loss_stops.is_empty()).take(5).collect();
    rows.extend(fatal.iter().map(|node| row(printable(&node.name).into_owned(), &|component| node.counts[component])));
    let others = || nodes().filter(|node| fatal.iter().all(|known| known.name != node.name));
    if others().next().is_some() {
        let name = if fatal.is_empty() { "any one node" } else { "any other node" };
        rows.push(row(name.into(), &|component| others().map(|node| node.counts[component]).max().unwrap_or(0)));
    }
    if shown().next().is_none() { String::new() } else { table(&rows) }
}

fn notes(database: &Database) -> String {
    let mut text = String::new();
    for entry in database.patches.iter().chain(&database.findings) {
        let style = match entry.effect {
            Effect::Deny => BAD,
            Effect::Warn => RISKY,
            Effect::Patch => DIM,
        };
        let (tag, field) = match entry.effect {
            Effect::Patch => (format!("[patch:{}]", entry.rule), String::new()),
            _ => (format!("[{}]", entry.rule), format!("{}: ", entry.field)),
        };
        let _ = writeln!(text, "{} {}", styled(style, &tag), printable(&format!("{field}{}", entry.message)));
        if !entry.fix.is_empty() {
            let _ = writeln!(text, "  Fix: {}", printable(&entry.fix));
        }
    }
    text
}
