// A delivery's report, or a claim's notice. Every string comes from content.json, and Typst shows it as it is.
#import "style.typ": *
#let data = json("content.json")
#show: styled.with(title: data.kind + ": " + data.title, date: data.date, footer: [#data.kind: #data.title])

#small(data.kind) \
#large(data.title)
#if data.spelt_out { spelt-out-note }
#table(columns: (36mm, 1fr), ..data.facts.map(((name, value)) => (small(name), value)).flatten())

#if data.figures != () {
  grid(
    columns: (1fr,) * data.figures.len(), stroke: rule, inset: 8pt,
    ..data.figures.map(((name, count)) => stack(spacing: 8pt, small(name), large(count))),
  )
}

#if data.sections == () [= No exceptions]
#for section in data.sections [
  = #section.heading
  #if section.remark != none { par(small(section.remark)) }
  #if section.columns == () {
    let longest = calc.max(..section.rows.map(str.len))
    grid(columns: (1fr,) * if longest > 40 { 1 } else if longest > 24 { 2 } else { 3 }, row-gutter: 7pt, column-gutter: 8pt, ..section.rows)
  } else {
    table(
      columns: (auto,) + (1fr,) * (section.columns.len() - 1),
      table.header(..section.columns.map(small)),
      ..section.rows.flatten(),
    )
  }
]

#block(breakable: false, above: 20pt)[
  #data.closing
  #for who in data.signatures {
    v(12mm)
    grid(
      columns: (1fr, 1fr, 35mm), column-gutter: 6mm, stroke: (top: 0.5pt + ink), inset: (top: 4pt),
      small(who + ": name"), small[Signature], small[Date and time],
    )
  }
]
