// The look of every PDF. Its colours are read from palette.css, which the HTML pages use too.
#let palette = read("palette.css")
#let colour(name, selector: ":root") = {
  let rules = palette.slice(palette.position(selector))
  rgb(rules.match(regex("--" + name + ": (#[0-9a-f]+)")).captures.first())
}
#let (ink, quiet, rule) = (colour("ink"), colour("quiet"), 0.5pt + colour("line"))
#let tones = ("release", "review", "hold", "plain").map(name => (name, colour("tone", selector: "." + name))).to-dict()

#let small(body) = text(size: 8pt, fill: quiet, body)
#let large(body, fill: ink) = text(size: 17pt, weight: "bold", fill: fill, body)
#let spelt-out-note = par(small[
  A character that cannot be drawn is written as its Unicode code point, in brackets. Installing the Noto fonts adds most scripts.
])

// Use as `#show: styled.with(...)`. `date` is (year, month, day); the page number is added to `footer`.
#let styled(title: "", date: none, footer: [], body) = {
  let (year, month, day) = date
  set document(title: title, date: datetime(year: year, month: month, day: day))
  // The first of these that the machine has is used. Any other font fills gaps, Typst's built-in ones included.
  set text(font: ("Noto Sans", "Liberation Sans", "Arial", "DejaVu Sans"), size: 9.5pt, fill: ink)
  set page(paper: "a4", margin: (x: 18mm, top: 18mm, bottom: 24mm), footer: context small[
    #footer #h(1fr) Page #counter(page).display("1 of 1", both: true)
  ])
  set table(stroke: (_, y) => if y > 0 { (top: rule) }, inset: (left: 0pt, right: 8pt, y: 5pt))
  show heading: set text(size: 11pt)
  show heading: set block(above: 16pt, below: 9pt)
  // A name with no spaces must wrap, not run off the page.
  show regex("[!-~]{65,}"): long => long.text.clusters().chunks(16).map(part => box(part.join())).join()
  body
}
