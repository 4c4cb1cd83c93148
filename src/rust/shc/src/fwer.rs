//! The sequential rule that controls the family-wise error rate down a tree, and the clusters
//! that it leaves.

use crate::tree::{Child, Tree};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Fewer rows than the rule's minimum.
    TooSmall,
    /// Below a node that is not significant.
    NotReached,
    Significant,
    NotSignificant,
    /// Tested, but held to no cutoff.
    NoCutoff,
}

#[derive(Clone, Copy, Debug)]
pub enum Cutoff {
    /// `alpha` times the node's share of the rows, and only below a significant node.
    FamilyWise(f64),
    /// `alpha` at every node.
    PerNode(f64),
    None,
}

#[derive(Clone, Copy, Debug)]
pub struct Rule {
    pub cutoff: Cutoff,
    pub n_min: usize,
}

impl Rule {
    /// Why a node is not tested, given the verdict on its parent.
    pub(crate) fn exemption(self, tree: &Tree, node: usize, verdicts: &[Verdict]) -> Option<Verdict> {
        let node = &tree.nodes()[node];
        let stopped = node.parent.is_some_and(|parent| verdicts[parent] != Verdict::Significant);
        if node.size() < self.n_min {
            Some(Verdict::TooSmall)
        } else {
            (stopped && matches!(self.cutoff, Cutoff::FamilyWise(_))).then_some(Verdict::NotReached)
        }
    }

    /// The verdict on a tested node. A p-value of NaN is never significant.
    pub(crate) fn judge(self, tree: &Tree, node: usize, p_value: f64) -> Verdict {
        let cutoff = match self.cutoff {
            Cutoff::FamilyWise(alpha) => alpha * tree.nodes()[node].size() as f64 / tree.order().len() as f64,
            Cutoff::PerNode(alpha) => alpha,
            Cutoff::None => return Verdict::NoCutoff,
        };
        if p_value < cutoff { Verdict::Significant } else { Verdict::NotSignificant }
    }

    /// The verdicts that stored p-values, one for each node, lead to.
    pub fn apply(self, tree: &Tree, p_values: &[f64]) -> Vec<Verdict> {
        let mut verdicts = Vec::with_capacity(p_values.len());
        for (node, &p_value) in p_values.iter().enumerate() {
            let exemption = self.exemption(tree, node, &verdicts);
            verdicts.push(exemption.unwrap_or_else(|| self.judge(tree, node, p_value)));
        }
        verdicts
    }
}

/// Each row's cluster, from one. The clusters are the children of significant nodes that are not
/// themselves significant: nodes in their own order, then single rows in their parents'.
pub fn clusters(tree: &Tree, verdicts: &[Verdict]) -> Vec<usize> {
    let significant = |node: usize| verdicts[node] == Verdict::Significant;
    let mut labels = vec![0; tree.order().len()];
    let mut count = 0;
    for (k, node) in tree.nodes().iter().enumerate() {
        if !significant(k) && node.parent.is_none_or(significant) {
            count += 1;
            tree.order()[node.span()].iter().for_each(|&row| labels[row] = count);
        }
    }
    for (_, node) in tree.nodes().iter().enumerate().filter(|&(k, _)| significant(k)) {
        for child in node.children {
            if let Child::Row(row) = child {
                count += 1;
                labels[row] = count;
            }
        }
    }
    labels
}

#[cfg(test)]
mod tests {
    use super::*;
    use Verdict::*;

    #[test]
    fn stops_at_the_first_failure_and_keeps_shed_rows() {
        let chain = Tree::new(vec![[-1, -2], [-3, 1], [-4, 2], [-5, 3]], vec![1.0; 4]).unwrap();
        let verdicts = |cutoff| Rule { cutoff, n_min: 3 }.apply(&chain, &[0.01, 0.045, 0.0, 0.0]);
        let family_wise = verdicts(Cutoff::FamilyWise(0.05));
        assert_eq!(family_wise, [Significant, NotSignificant, NotReached, TooSmall]);
        assert_eq!(clusters(&chain, &family_wise), [1, 1, 1, 1, 2]);
        assert_eq!(verdicts(Cutoff::PerNode(0.05)), [Significant, Significant, Significant, TooSmall]);
        assert_eq!(clusters(&chain, &verdicts(Cutoff::FamilyWise(0.01))), [1; 5]);
    }
}
