# Shows each item of queue.txt in turn. Names and labels are only ever read from that file, so they stay text.

fields = 8
queue = Read Strings from raw text file: "queue.txt"
lines = Get number of strings
items = (lines - 1) / fields
reviewed$ = Get string: 1

back = 1
reject = 2
next = 3
quit = 4

item = 1
while item <= items
    selectObject: queue
    for field to fields
        field$ [field] = Get string: 1 + fields * (item - 1) + field
    endfor
    key$ = field$ [1]
    caption$ = field$ [2]
    textgrid$ = field$ [3]
    origin = number (field$ [4])
    start = number (field$ [5])
    end = number (field$ [6])
    tier = number (field$ [7])
    sound$ = field$ [8]

    grid = Read from file: textgrid$
    unchanged = Copy: "unchanged"
    sound = Read from file: sound$
    Shift times by: origin
    selectObject: grid, sound
    View & Edit
    editor: grid
        Zoom: start - 0.15, end + 0.15
        Select: start, end
    endeditor

    beginPause: "phonetk review"
        comment: caption$
    clicked = endPause: "Back", "Reject", "Next", "Quit", next, quit

    selectObject: grid
    if clicked = reject and tier > 0
        interval = Get interval at time: tier, (start + end) / 2
        label$ = Get label of interval: tier, interval
        Set interval text: tier, interval, label$ + " reject"
    endif
    if not objectsAreIdentical (grid, unchanged)
        Save as text file: textgrid$
    endif
    removeObject: grid, unchanged, sound

    if clicked = quit
        Quit
    elsif clicked = back
        item = max (item - 1, 1)
    else
        appendFileLine: reviewed$, key$
        item += 1
    endif
endwhile
writeFile: "finished", ""
Quit
