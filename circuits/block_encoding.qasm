OPENQASM 3.0;
include "stdgates.inc";
qubit[1] feature;
qubit[1] row;
U(-1.4940244355251187, 0, 0) row[0];
U(pi/2, 0, pi) row[0];
cx feature[0], row[0];
U(pi/2, 0, pi) row[0];
U(1.0040671092713902, 0, 0) row[0];
