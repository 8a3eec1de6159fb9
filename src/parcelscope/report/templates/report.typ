// Every string comes from content.json, and Typst shows a string as it is.
#let data = json("content.json")
#let (ink, quiet, rule) = (rgb("#111827"), rgb("#556070"), 0.5pt + rgb("#cfd5dd"))
#let tones = (release: rgb("#146c43"), review: rgb("#8a5200"), hold: rgb("#b3261e"))
#let small(body) = text(size: 8pt, fill: quiet, body)
// A stroke stands in for bold: the installed Noto Sans is a variable font, of which Typst 0.14 draws one weight.
#let large(body, fill: ink) = text(size: 17pt, stroke: 0.6pt + fill, fill: fill, body)
#let action(name) = large(upper(name.first()) + name.slice(1), fill: tones.at(name))

#let (year, month, day) = data.date
#set document(title: "Parcel inspection report " + data.id, date: datetime(year: year, month: month, day: day))
#set text(font: "Noto Sans", size: 9.5pt, fill: ink)
#set page(paper: "a4", margin: (x: 18mm, top: 18mm, bottom: 24mm), footer: context small[
  Findings are predictions and cover only the views taken. A recommendation is not a decision. \
  Inspection #data.id #h(1fr) Page #counter(page).display("1 of 1", both: true)
])
#set table(stroke: (_, y) => if y > 0 { (top: rule) }, inset: (left: 0pt, right: 8pt, y: 5pt))
#show heading: set text(size: 11pt, weight: "regular", stroke: 0.35pt + ink)
#show heading: set block(above: 16pt, below: 9pt)
// A name with no spaces must wrap, not run off the page.
#show regex("[!-~]{65,}"): long => long.text.clusters().chunks(16).map(part => box(part.join())).join()

#large[Parcel inspection report] #h(1fr) #small(data.time)

#if data.notice != none { block(fill: rgb("#e6effd"), inset: 8pt, width: 100%, data.notice) }
#if data.spelt_out { small[A character that cannot be drawn is written as its Unicode code point, in brackets.] }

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
