// Every string comes from content.json, and Typst shows a string as it is.
#import "style.typ": *
#let data = json("content.json")
#show: styled.with(title: "Parcel evidence: " + data.title, date: data.date, footer: [
  #data.title. The evidence covers only the views taken. \
  Inspection #data.id
])

#let facts(rows) = table(columns: (36mm, 1fr), ..rows.map(((name, value)) => (small(name), value)).flatten())
#let history(by, rows) = table(
  columns: (37mm, 24mm, 30mm, 28mm, 1fr),
  table.header(..("When", by, "Decision", "Found", "Reason, as typed").map(small)),
  ..rows.flatten(),
)
#let card(title, content) = stack(
  spacing: 8pt,
  small(title),
  large(content.text, fill: tones.at(content.tone)),
  ..if content.detail != "" { (content.detail,) },
  ..if content.by != "" { (small(content.by),) },
)
#let picture(file, caption, ..size) = stack(spacing: 5pt, image(file + ".jpg", alt: caption, ..size), small(caption))

#small[Parcel inspection evidence] \
#large(data.title)
#if data.spelt_out { spelt-out-note }
#facts(data.shipment)

#grid(
  columns: (1fr, 1fr), stroke: rule, inset: 10pt,
  card("Found by a reviewer", data.finding), card("Decision", data.decision),
)

#for view in data.views [
  = Photo #(view.index + 1): #view.name
  #if view.absence != none { par(view.absence) } else {
    let index = str(view.index)
    if view.close_ups == () {
      block(breakable: false, picture("unmarked-" + index, "As taken", width: calc.min(174mm, 100mm / view.aspect)))
    } else {
      let width = calc.min(85mm, 100mm / view.aspect)
      block(breakable: false, grid(
        columns: (1fr, 1fr), gutter: 4mm,
        picture("unmarked-" + index, "As taken", width: width),
        picture("marked-" + index, "With the damage boxed", width: width),
      ))
      let close-up((place, caption)) = block(
        breakable: false,
        picture("close-" + index + "-" + str(place), caption, width: 100%, height: 45mm, fit: "contain"),
      )
      grid(columns: (45mm,) * 3, gutter: 4mm, ..view.close_ups.enumerate().map(close-up))
      if view.more_marks != () { par(small(view.more_marks.join(". "))) }
    }
  }
]

#if data.decisions.len() > 1 [
  = Decisions and corrections
  #history("Decided by", data.decisions)
]

#if data.other_scans != () [
  = Other scans of this parcel
  #history("Scanned by", data.other_scans)
]

= The model's estimate
#block(sticky: true, small[Made by software from the photos. It is not a person's finding, and not a decision.])
#facts(data.estimate)

= Provenance
#set text(size: 8.5pt)
#grid(columns: (36mm, 1fr), row-gutter: 7pt, ..data.provenance.map(((name, value)) => (small(name), value)).flatten())
