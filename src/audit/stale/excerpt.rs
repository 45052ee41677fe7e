//! Cuts a diff to the hunks that are most relevant to some claims, and marks each cut.

use crate::audit::follow::{ChangedRegion, Hunk};

const MAX_LINE_CHARS: usize = 240;
/// The lines kept above the most relevant line of a hunk that is cut.
const LEADING_LINE_COUNT: usize = 3;

/// Renders `regions` in about `max_bytes`. `get_score` gives the relevance of some edited lines.
pub fn render_excerpt(regions: &[&ChangedRegion], max_bytes: usize, get_score: impl Fn(&[&str]) -> f64) -> String {
    let hunks: Vec<(&ChangedRegion, &Hunk)> =
        regions.iter().flat_map(|&region| region.hunks.iter().map(move |hunk| (region, hunk))).collect();
    let mut texts: Vec<String> = hunks.iter().map(|(_, hunk)| hunk.text.lines().map(format_line).collect()).collect();
    if texts.iter().map(String::len).sum::<usize>() > max_bytes {
        let scores = hunks.iter().map(|(_, hunk)| get_score(&hunk.iter_edits().collect::<Vec<_>>()));
        let mut ranked: Vec<(usize, f64)> = scores.enumerate().collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut remaining_bytes = max_bytes;
        for (rank, (index, _)) in ranked.into_iter().enumerate() {
            let text = &mut texts[index];
            if text.len() > remaining_bytes {
                *text = if rank == 0 { cut_hunk(text, max_bytes, &get_score) } else { String::new() };
            }
            remaining_bytes = remaining_bytes.saturating_sub(text.len());
        }
    }
    let (mut output, mut previous_part) = (String::new(), None);
    for ((region, _), text) in hunks.iter().zip(&texts).filter(|(_, text)| !text.is_empty()) {
        if regions.len() > 1 && previous_part.replace(&region.part) != Some(&region.part) {
            output += &format!("--- {}\n", region.part);
        }
        output += text;
    }
    output + &format_cut(texts.iter().filter(|text| text.is_empty()).count(), "hunk")
}

/// Keeps the header of the hunk `text`, and at most `max_bytes` of lines from just above its most relevant edit.
fn cut_hunk(text: &str, max_bytes: usize, get_score: impl Fn(&[&str]) -> f64) -> String {
    let header_length = if text.starts_with("@@") { text.find('\n').map_or(0, |end| end + 1) } else { 0 };
    let (header, body) = text.split_at(header_length);
    let lines: Vec<&str> = body.split_inclusive('\n').collect();
    let edits = lines.iter().enumerate().filter(|(_, line)| !line.starts_with(' '));
    let best = edits.map(|(index, line)| (index, get_score(&[line]))).min_by(|a, b| b.1.total_cmp(&a.1));
    let fits = |total: &mut usize, line: &&str| {
        *total += line.len();
        (*total <= max_bytes).then_some(())
    };
    let last_start = lines.len() - lines.iter().rev().scan(0, fits).count();
    let start = best.map_or(0, |(index, _)| index.saturating_sub(LEADING_LINE_COUNT)).min(last_start);
    let end = start + lines[start..].iter().scan(0, fits).count();
    [header, &format_cut(start, "line"), &lines[start..end].concat(), &format_cut(lines.len() - end, "line")].concat()
}

fn format_line(line: &str) -> String {
    match line.char_indices().nth(MAX_LINE_CHARS) {
        Some((end, _)) => format!("{}… [line cut]\n", &line[..end]),
        None => format!("{line}\n"),
    }
}

fn format_cut(count: usize, noun: &str) -> String {
    match count {
        0 => String::new(),
        1 => format!("… [1 {noun} cut]\n"),
        _ => format!("… [{count} {noun}s cut]\n"),
    }
}
