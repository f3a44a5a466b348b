OPENQASM 3.0;
include "stdgates.inc";
qubit[2] model;
U(pi/2, 0, pi) model[0];
U(pi/2, 0, pi) model[1];
