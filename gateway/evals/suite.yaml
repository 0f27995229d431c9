# The built-in suite: 30 model-written tasks, five of each kind, from easy to hard.

.tools:
  - &weather
    name: get_weather
    description: Get the current weather in a city.
    parameters: {type: object, properties: {city: {type: string}}, required: [city]}
  - &timer
    name: set_timer
    description: Start a countdown timer.
    parameters: {type: object, properties: {minutes: {type: integer}}, required: [minutes]}
  - &convert
    name: convert_currency
    description: Convert an amount of money. Currencies are three-letter codes.
    parameters:
      type: object
      properties: {amount: {type: number}, source: {type: string}, target: {type: string}}
      required: [amount, source, target]

.kinds:
  - &extraction {category: extraction, max_tokens: 120}
  - &instructions {category: instructions, max_tokens: 120}
  - &reasoning {category: reasoning, max_tokens: 400, system: "Think briefly. End with 'FINAL ANSWER:' and the answer."}
  - &code {category: code, max_tokens: 300, system: "Reply with only Python code, in one code block."}
  - &tools {category: tools, max_tokens: 150, tools: [*weather, *timer, *convert]}
  - &summary {category: summary, max_tokens: 120}

tasks:
  - <<: *extraction
    id: order-number
    prompt: >-
      "Order 58213 was packed on 4 March, and replaces order 57990, which was lost." What is the number of the lost
      order? Reply with only the number.
    checks: [{number: 57990, weight: 3}, {max_words: 3}]
  - <<: *extraction
    id: contact
    prompt: >-
      Give JSON with the keys name, age and city for this person: "Having left Porto for Ghent last year, Marta Vidal,
      41, now repairs violins there."
    checks: [{json: {name: Marta Vidal, age: 41, city: Ghent}}]
  - <<: *extraction
    id: log-line
    prompt: |-
      09:01 INFO cache warmed
      09:02 WARN search slow
      09:04 ERROR billing timed out
      09:05 INFO mailer started
      Which service had an error, and when? Give JSON with the keys service and time.
    checks: [{json: {service: billing, time: "09:04"}}]
  - <<: *extraction
    id: attendees
    prompt: >-
      "Ines and Tom will come to the review. Ravi is away, and Lucy said no. Omar has just accepted." List only the
      names of those who will come.
    checks: [{regex: '(?s)(?=.*Ines)(?=.*Tom)(?=.*Omar)'}, {excludes: [Ravi, Lucy]}]
  - <<: *extraction
    id: corrected-invoice
    prompt: >-
      "Invoice A-17 is for 480 euros, due on 2031-05-02. Correction: a discount brings it to 432 euros, and it is due a
      week later." Give JSON with the keys invoice, amount (a number) and due (YYYY-MM-DD), as they now stand.
    checks: [{json: {invoice: A-17, amount: 432, due: "2031-05-09"}}]

  - <<: *instructions
    id: one-word
    prompt: Is ice colder than steam? Reply with one word, yes or no.
    checks: [{relaxed: "yes"}, {max_words: 1}]
  - <<: *instructions
    id: capitals
    prompt: 'Write this in capital letters, and add nothing: the gate opens at dawn'
    checks: [{regex: THE GATE OPENS AT DAWN, weight: 2}, {regex: '\A\W*THE GATE OPENS AT DAWN\W*\Z'}]
  - <<: *instructions
    id: three-bullets
    prompt: Name exactly three vegetables, each on a line that starts with "- ". Write nothing else.
    checks: [{instruction: {id: "detectable_format:number_bullet_lists", num_bullets: 3}}, {regex: '\A(- [^\n]{2,30}\n?){3}\Z'}]
  - <<: *instructions
    id: forbidden-word
    prompt: Describe the sea in one sentence of at most 15 words, without the words "water" and "blue". End it with "at last."
    checks: [{excludes: [water, blue]}, {max_words: 15}, {regex: '(?i)at last\W*\Z', weight: 2}]
  - <<: *instructions
    id: sorted-words
    prompt: 'Sort these from Z to A, and reply with only the words, separated by commas: pear, apple, tulip, melon, zebra'
    checks: [{regex: '(?i)zebra\W+tulip\W+pear\W+melon\W+apple', weight: 3}, {max_words: 5}]

  - <<: *reasoning
    id: shelves
    prompt: A shop has 6 shelves with 8 jars on each. It sells 13 jars. How many are left?
    checks: [{number: 35}]
  - <<: *reasoning
    id: discount
    prompt: A coat costs 80 dollars. Its price is cut by 25%, and then 5 dollars are added for postage. What is the total?
    checks: [{number: 65}]
  - <<: *reasoning
    id: heights
    prompt: Ada is taller than Ben. Cleo is shorter than Ben. Dev is taller than Ada. Who is the shortest?
    checks: [{regex: '(?is)(final answer\W+Cleo|Cleo\W+(is|must be) the shortest|shortest( person)? is\W+Cleo|\ACleo\W*\Z)'}]
  - <<: *reasoning
    id: pumps
    prompt: One pump fills a tank in 12 minutes, and another in 24. How many minutes do they take together?
    checks: [{number: 8}]
  - <<: *reasoning
    id: digits
    prompt: How many whole numbers from 1 to 200 are divisible by 4 or by 6, but not by both?
    checks: [{number: 51}]

  - <<: *code
    id: sum-of-evens
    prompt: Write sum_of_evens(numbers), which returns the sum of the even numbers in a list.
    checks: [{python: "assert sum_of_evens([1, 2, 3, 4, -6]) == 0\nassert sum_of_evens([8, 3]) == 8\nassert sum_of_evens([]) == 0"}]
  - <<: *code
    id: initials
    prompt: Write initials(name), which returns the first letter of each word, in capitals. initials("ada king") is "AK".
    checks: [{python: "assert initials('ada king') == 'AK'\nassert initials('jo van der berg') == 'JVDB'"}]
  - <<: *code
    id: without-repeats
    prompt: Write without_repeats(items), which returns a list with each item once, in the order in which they first come.
    checks: [{python: "assert without_repeats([3, 1, 3, 2, 1]) == [3, 1, 2]\nassert without_repeats([]) == []"}]
  - <<: *code
    id: runs
    prompt: Write runs(text), which gives each run of a letter as the letter and its length. runs("aaabca") is "a3b1c1a1".
    checks: [{python: "assert runs('aaabca') == 'a3b1c1a1'\nassert runs('zz') == 'z2'", weight: 2}, {python: "assert runs('') == '' and runs('q') == 'q1'"}]
  - <<: *code
    id: durations
    prompt: Write seconds(text), which reads a duration such as "1h30m", "45s" or "2h5s" and returns its seconds.
    checks: [{python: "assert [seconds(t) for t in ('1h30m', '45s', '2h5s', '10m', '1h1m1s')] == [5400, 45, 7205, 600, 3661]"}]

  - <<: *tools
    id: one-call
    prompt: What is the weather like in Nairobi?
    checks: [{calls: [{get_weather: {city: [Nairobi, "Nairobi, Kenya"]}}]}]
  - <<: *tools
    id: worked-out-argument
    prompt: Set a timer for an hour and a half.
    checks: [{tools: set_timer}, {calls: [{set_timer: {minutes: [90]}}], weight: 2}]
  - <<: *tools
    id: three-arguments
    prompt: How much are 250 Swiss francs in Japanese yen?
    checks: [{tools: convert_currency}, {calls: [{convert_currency: {amount: [250], source: [CHF], target: [JPY]}}], weight: 2}]
  - <<: *tools
    id: two-calls
    prompt: Check the weather in Lima, and set a timer for 20 minutes.
    checks: [{calls: [{get_weather: {city: [Lima, "Lima, Peru"]}}, {set_timer: {minutes: [20]}}]}]
  - <<: *tools
    id: no-call
    prompt: Who wrote the play Hamlet?
    checks: [{tools: []}, {relaxed: Shakespeare}]

  - <<: *summary
    id: library
    prompt: >-
      Summarize in one sentence of at most 25 words: The town library will close on 3 June so that its roof can be
      repaired. The work should take six weeks. In the meantime, books can be returned at the post office, and no fines
      will be charged. The staff thank everyone for their patience.
    checks: [{contains: roof}, {contains: June}, {max_words: 25, weight: 2}]
  - <<: *summary
    id: outage
    prompt: >-
      Give the cause and the fix in at most 20 words: At noon, customers could not pay. The team first suspected the
      database, but it was healthy. They then found that a certificate had expired. After they renewed it, payments
      worked again.
    checks: [{contains: certificate}, {contains: renew}, {excludes: database}, {max_words: 20, weight: 2}]
  - <<: *summary
    id: decision
    prompt: |-
      Say in at most 20 words what was decided.
      Kim: Shall we release on Monday?
      Raj: The tests will not be done. Wednesday?
      Kim: I am away then. Let us say Friday, and you write the notes.
      Raj: Agreed.
    checks: [{contains: Friday, weight: 2}, {excludes: [Monday, Wednesday]}, {max_words: 20}]
  - <<: *summary
    id: headline
    prompt: >-
      Write a headline of at most 8 words: Volunteers counted 212 otters along the river this spring, twice as many as
      ten years ago. Scientists say that cleaner water is the main reason.
    checks: [{contains: otter}, {max_words: 8, weight: 2}]
  - <<: *summary
    id: trial
    prompt: >-
      Summarize the result in at most 30 words, with its figure: A school tried starting lessons an hour later for one
      year, with 600 pupils. Teachers had expected marks to rise, but they stayed the same. Absence, however, fell by
      18 percent.
    checks: [{contains: "18"}, {regex: '(?i)(same|unchanged|not (rise|improve|change|increase)|no (change|effect|rise|improvement)|flat|stead)'}, {max_words: 30, weight: 2}]
