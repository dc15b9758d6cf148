<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0x000000ff" complete_cpuset="0x000000ff" nodeset="0x1" complete_nodeset="0x1" allowed_cpuset="0x000000ff" allowed_nodeset="0x1" gp_index="1">
    <info name="Description" value="Invented: one socket, four GPUs joined pairwise by four NVLinks, and one NIC"/>
    <info name="NVLinkMBps" value="25000"/>
    <object type="Package" os_index="0" cpuset="0x000000ff" complete_cpuset="0x000000ff" nodeset="0x1" complete_nodeset="0x1" gp_index="2">
      <object type="NUMANode" os_index="0" cpuset="0x000000ff" complete_cpuset="0x000000ff" nodeset="0x1" complete_nodeset="0x1" gp_index="3" local_memory="274877906944"/>
      <object type="Core" os_index="0" cpuset="0x00000001" complete_cpuset="0x00000001" nodeset="0x1" complete_nodeset="0x1" gp_index="4">
        <object type="PU" os_index="0" cpuset="0x00000001" complete_cpuset="0x00000001" nodeset="0x1" complete_nodeset="0x1" gp_index="5"/>
      </object>
      <object type="Core" os_index="1" cpuset="0x00000002" complete_cpuset="0x00000002" nodeset="0x1" complete_nodeset="0x1" gp_index="6">
        <object type="PU" os_index="1" cpuset="0x00000002" complete_cpuset="0x00000002" nodeset="0x1" complete_nodeset="0x1" gp_index="7"/>
      </object>
      <object type="Core" os_index="2" cpuset="0x00000004" complete_cpuset="0x00000004" nodeset="0x1" complete_nodeset="0x1" gp_index="8">
        <object type="PU" os_index="2" cpuset="0x00000004" complete_cpuset="0x00000004" nodeset="0x1" complete_nodeset="0x1" gp_index="9"/>
      </object>
      <object type="Core" os_index="3" cpuset="0x00000008" complete_cpuset="0x00000008" nodeset="0x1" complete_nodeset="0x1" gp_index="10">
        <object type="PU" os_index="3" cpuset="0x00000008" complete_cpuset="0x00000008" nodeset="0x1" complete_nodeset="0x1" gp_index="11"/>
      </object>
      <object type="Core" os_index="4" cpuset="0x00000010" complete_cpuset="0x00000010" nodeset="0x1" complete_nodeset="0x1" gp_index="12">
        <object type="PU" os_index="4" cpuset="0x00000010" complete_cpuset="0x00000010" nodeset="0x1" complete_nodeset="0x1" gp_index="13"/>
      </object>
      <object type="Core" os_index="5" cpuset="0x00000020" complete_cpuset="0x00000020" nodeset="0x1" complete_nodeset="0x1" gp_index="14">
        <object type="PU" os_index="5" cpuset="0x00000020" complete_cpuset="0x00000020" nodeset="0x1" complete_nodeset="0x1" gp_index="15"/>
      </object>
      <object type="Core" os_index="6" cpuset="0x00000040" complete_cpuset="0x00000040" nodeset="0x1" complete_nodeset="0x1" gp_index="16">
        <object type="PU" os_index="6" cpuset="0x00000040" complete_cpuset="0x00000040" nodeset="0x1" complete_nodeset="0x1" gp_index="17"/>
      </object>
      <object type="Core" os_index="7" cpuset="0x00000080" complete_cpuset="0x00000080" nodeset="0x1" complete_nodeset="0x1" gp_index="18">
        <object type="PU" os_index="7" cpuset="0x00000080" complete_cpuset="0x00000080" nodeset="0x1" complete_nodeset="0x1" gp_index="19"/>
      </object>
      <object type="Bridge" gp_index="20" bridge_type="0-1" depth="0" bridge_pci="0000:[10-15]">
        <object type="Bridge" gp_index="21" bridge_type="1-1" depth="1" bridge_pci="0000:[11-15]" pci_busid="0000:10:00.0" pci_type="0604 [8086:352a] [0000:0000] 00" pci_link_speed="31.508">
          <object type="Bridge" gp_index="22" bridge_type="1-1" depth="2" bridge_pci="0000:[12-15]" pci_busid="0000:11:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="31.508">
            <object type="Bridge" gp_index="23" bridge_type="1-1" depth="3" bridge_pci="0000:[13-13]" pci_busid="0000:12:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="31.508">
              <object type="PCIDev" gp_index="24" pci_busid="0000:13:00.0" pci_type="0302 [10de:2330] [0000:0000] 00" pci_link_speed="31.508">
                <object type="OSDev" gp_index="25" name="nvml0" osdev_type="1">
                  <info name="GPUModel" value="Simulated SXM GPU"/>
                  <info name="NVIDIAUUID" value="GPU-df64516e-e26e-7dcc-7d82-050cfd7207a4"/>
                </object>
              </object>
            </object>
            <object type="Bridge" gp_index="26" bridge_type="1-1" depth="3" bridge_pci="0000:[14-14]" pci_busid="0000:12:01.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="31.508">
              <object type="PCIDev" gp_index="27" pci_busid="0000:14:00.0" pci_type="0302 [10de:2330] [0000:0000] 00" pci_link_speed="31.508">
                <object type="OSDev" gp_index="28" name="nvml1" osdev_type="1">
                  <info name="GPUModel" value="Simulated SXM GPU"/>
                  <info name="NVIDIAUUID" value="GPU-54b01dd8-b7fc-7e9d-8311-58fd9019504c"/>
                </object>
              </object>
            </object>
            <object type="Bridge" gp_index="29" bridge_type="1-1" depth="3" bridge_pci="0000:[15-15]" pci_busid="0000:12:02.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="31.508">
              <object type="PCIDev" gp_index="30" pci_busid="0000:15:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00" pci_link_speed="31.508">
                <object type="OSDev" gp_index="31" name="mlx5_0" osdev_type="3"/>
              </object>
            </object>
          </object>
        </object>
      </object>
      <object type="Bridge" gp_index="32" bridge_type="0-1" depth="0" bridge_pci="0000:[40-44]">
        <object type="Bridge" gp_index="33" bridge_type="1-1" depth="1" bridge_pci="0000:[41-44]" pci_busid="0000:40:00.0" pci_type="0604 [8086:352a] [0000:0000] 00" pci_link_speed="31.508">
          <object type="Bridge" gp_index="34" bridge_type="1-1" depth="2" bridge_pci="0000:[42-44]" pci_busid="0000:41:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="31.508">
            <object type="Bridge" gp_index="35" bridge_type="1-1" depth="3" bridge_pci="0000:[43-43]" pci_busid="0000:42:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="31.508">
              <object type="PCIDev" gp_index="36" pci_busid="0000:43:00.0" pci_type="0302 [10de:2330] [0000:0000] 00" pci_link_speed="31.508">
                <object type="OSDev" gp_index="37" name="nvml2" osdev_type="1">
                  <info name="GPUModel" value="Simulated SXM GPU"/>
                  <info name="NVIDIAUUID" value="GPU-05806407-2942-ab9b-ea15-3aed5aa60af1"/>
                </object>
              </object>
            </object>
            <object type="Bridge" gp_index="38" bridge_type="1-1" depth="3" bridge_pci="0000:[44-44]" pci_busid="0000:42:01.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="31.508">
              <object type="PCIDev" gp_index="39" pci_busid="0000:44:00.0" pci_type="0302 [10de:2330] [0000:0000] 00" pci_link_speed="31.508">
                <object type="OSDev" gp_index="40" name="nvml3" osdev_type="1">
                  <info name="GPUModel" value="Simulated SXM GPU"/>
                  <info name="NVIDIAUUID" value="GPU-056cfacb-eba6-0993-90f2-5ad5462e4529"/>
                </object>
              </object>
            </object>
          </object>
        </object>
      </object>
    </object>
  </object>
  <distances2hetero nbobjs="4" kind="25" name="NVLinkBandwidth">
    <indexes length="36">OSDev:25 OSDev:28 OSDev:37 OSDev:40 </indexes>
    <u64values length="23">0 100000 100000 100000 </u64values>
    <u64values length="23">100000 0 100000 100000 </u64values>
    <u64values length="23">100000 100000 0 100000 </u64values>
    <u64values length="23">100000 100000 100000 0 </u64values>
  </distances2hetero>
</topology>
