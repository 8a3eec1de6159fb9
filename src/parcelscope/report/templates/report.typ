// Every string comes from content.json, and Typst shows a string as it is.
#import "style.typ": *
#let data = json("content.json")
#let action(name) = large(upper(name.first()) + name.slice(1), fill: tones.at(name))
#show: styled.with(title: "Parcel inspection report " + data.id, date: data.date, footer: [
  Findings are predictions and cover only the views taken. A recommendation is not a decision. \
  Inspection #data.id
])

#large[Parcel inspection report] #h(1fr) #small(data.time)

#if data.notice != none { block(fill: colour("accent-wash"), inset: 8pt, width: 100%, data.notice) }
#if data.spelt_out { spelt-out-note }

#let card(title, value, note) = stack(spacing: 8pt, small(title), value, small(note))
#grid(
  columns: (1fr, 1fr, 1fr), stroke: rule, inset: 10pt,
  card[Recommended action][#action(data.action)][Advice, not a decision],
  card[Probability of severe damage][#large(data.probability)][
    #if data.unvalidated [An estimate, not validated for this site]
  ],
  if data.decision == none { card[Decision][#large[None]][No decision has been recorded] } else {
    card[Decision][#action(data.decision.action)][#data.decision.time]
  },
)

#if data.decision != none [
  = Decision
  #table(
    columns: (30mm, 1fr),
    small[Decided by], data.decision.decided_by,
    ..if data.decision.reason != none { (small[Reason, as typed], data.decision.reason) },
    small[Decision record], data.decision.id,
  )
]

= Findings at the time of inspection
#for paragraph in data.paragraphs { par(paragraph) }

#for view in data.views [
  = Photo #view.number: #view.name
  #if view.absence != none { par(view.absence) } else {
    let picture(kind, caption) = stack(
      spacing: 6pt,
      image(kind + "-" + str(view.number) + ".jpg", alt: caption, width: calc.min(85mm, 100mm / view.aspect)),
      small(caption),
    )
    block(breakable: false, grid(
      columns: (1fr, 1fr), gutter: 4mm,
      picture("unmarked", "As taken"), picture("marked", "Outline: detected parcel. Hatching: predicted damage"),
    ))
  }
  #if view.rows.len() > 0 {
    table(columns: (auto, auto, 1fr, auto, auto, auto), table.header(..data.headings.map(small)), ..view.rows.flatten())
  }
]

= Provenance
#set text(size: 8.5pt)
#grid(columns: (30mm, 1fr), row-gutter: 7pt, ..data.provenance.map(((name, value)) => (small(name), value)).flatten())
