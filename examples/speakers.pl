#!/usr/bin/env perl
# The resolver of speakers.py as an outside program: a line of JSON in, a line of JSON out.
#
#   corefbench run --command 'perl examples/speakers.pl' --corpus sample
use strict;
use warnings;
use JSON::PP;

$| = 1;    # Flush each answer: the next turn comes only after it.
my ($speaker, $addressee);
while (my $line = <STDIN>) {
    my $turn = decode_json($line);
    ($speaker, $addressee) = ('nobody', 'nobody') if $turn->{turn} == 0;
    my $name = join ' and ', @{ $turn->{speakers} };
    ($speaker, $addressee) = ($name, $speaker) if $name ne $speaker;

    my @mentions;
    for my $index (0 .. $#{ $turn->{tokens} }) {
        my $token = lc $turn->{tokens}[$index];
        my $entity = $token =~ /^(i|me|my)$/ ? $speaker : $token =~ /^your?$/ ? $addressee : undef;
        push @mentions, { start => $index, end => $index + 1, entity => $entity } if defined $entity;
    }
    print encode_json({ mentions => \@mentions }), "\n";
}
