"""Transcripts made by rule, with no model."""

from speechapp import Segment, Word


def said(text: str, start: float = 0.0, pace: float = 0.3, speaker: str | None = None) -> Segment:
    words = text.split(" ")
    return Segment(
        tuple(Word(f" {word}", start + i * pace, start + (i + 0.8) * pace, 0.9) for i, word in enumerate(words)),
        speaker,
    )


STYLED_ASS = r"""[Script Info]
; made for a test
ScriptType: v4.00+
PlayResX: 1920

[V4+ Styles]
Format: Name, Fontname, Fontsize, Bold, Italic, Angle, Alignment
Style: Main,Georgia,60,0,0,0,2
Style: Sign,Arial,40,-1,0,0,8

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Comment: 0,0:00:02.00,0:00:04.00,Main,,0,0,0,,check this
Dialogue: 0,0:00:02.00,0:00:04.00,Sign,,0,0,0,,{\p1}m 0 0 l 9 9{\p0}
Dialogue: 0,0:00:03.00,0:00:05.25,Main,Ann,0,0,0,,Well, {\i1}good{\i0} morning{or evening?}\Nto you.
Dialogue: 1,0:00:01.00,0:00:02.50,Sign,,0,0,20,,{\pos(960,80)}Closed\htoday
Comment: 0,0:00:06.00,0:00:07.00,Main,,0,0,0,,the end

[Aegisub Extradata]
Data: 1,key,value
"""
