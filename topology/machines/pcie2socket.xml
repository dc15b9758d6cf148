<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0x000000ff" complete_cpuset="0x000000ff" nodeset="0x3" complete_nodeset="0x3" allowed_cpuset="0x000000ff" allowed_nodeset="0x3" gp_index="1">
    <info name="Description" value="Invented: two sockets, six GPUs without NVLink at every PCIe distance, and a NIC on each socket"/>
    <object type="Package" os_index="0" cpuset="0x0000000f" complete_cpuset="0x0000000f" nodeset="0x1" complete_nodeset="0x1" gp_index="2">
      <object type="NUMANode" os_index="0" cpuset="0x0000000f" complete_cpuset="0x0000000f" nodeset="0x1" complete_nodeset="0x1" gp_index="3" local_memory="137438953472"/>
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
      <object type="Bridge" gp_index="12" bridge_type="0-1" depth="0" bridge_pci="0000:[10-1b]">
        <object type="Bridge" gp_index="13" bridge_type="1-1" depth="1" bridge_pci="0000:[11-1a]" pci_busid="0000:10:00.0" pci_type="0604 [8086:352a] [0000:0000] 00" pci_link_speed="31.508">
          <object type="Bridge" gp_index="14" bridge_type="1-1" depth="2" bridge_pci="0000:[12-1a]" pci_busid="0000:11:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="31.508">
            <object type="Bridge" gp_index="15" bridge_type="1-1" depth="3" bridge_pci="0000:[13-16]" pci_busid="0000:12:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="31.508">
              <object type="Bridge" gp_index="16" bridge_type="1-1" depth="4" bridge_pci="0000:[14-16]" pci_busid="0000:13:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="31.508">
                <object type="Bridge" gp_index="17" bridge_type="1-1" depth="5" bridge_pci="0000:[15-15]" pci_busid="0000:14:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="31.508">
                  <object type="PCIDev" gp_index="18" pci_busid="0000:15:00.0" pci_type="0302 [10de:2330] [0000:0000] 00" pci_link_speed="31.508">
                    <object type="OSDev" gp_index="19" name="nvml0" osdev_type="1">
                      <info name="GPUModel" value="Simulated PCIe GPU"/>
                      <info name="NVIDIAUUID" value="GPU-08f4e588-7e1a-9218-086e-ec24d8ee32e1"/>
                    </object>
                  </object>
                </object>
                <object type="Bridge" gp_index="20" bridge_type="1-1" depth="5" bridge_pci="0000:[16-16]" pci_busid="0000:14:01.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="31.508">
                  <object type="PCIDev" gp_index="21" pci_busid="0000:16:00.0" pci_type="0302 [10de:2330] [0000:0000] 00" pci_link_speed="31.508">
                    <object type="OSDev" gp_index="22" name="nvml1" osdev_type="1">
                      <info name="GPUModel" value="Simulated PCIe GPU"/>
                      <info name="NVIDIAUUID" value="GPU-8d9310aa-08df-a9b9-1e4a-27de626ed774"/>
                    </object>
                  </object>
                </object>
              </object>
            </object>
            <object type="Bridge" gp_index="23" bridge_type="1-1" depth="3" bridge_pci="0000:[17-1a]" pci_busid="0000:12:01.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="31.508">
              <object type="Bridge" gp_index="24" bridge_type="1-1" depth="4" bridge_pci="0000:[18-1a]" pci_busid="0000:17:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="31.508">
                <object type="Bridge" gp_index="25" bridge_type="1-1" depth="5" bridge_pci="0000:[19-19]" pci_busid="0000:18:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="31.508">
                  <object type="PCIDev" gp_index="26" pci_busid="0000:19:00.0" pci_type="0302 [10de:2330] [0000:0000] 00" pci_link_speed="31.508">
                    <object type="OSDev" gp_index="27" name="nvml2" osdev_type="1">
                      <info name="GPUModel" value="Simulated PCIe GPU"/>
                      <info name="NVIDIAUUID" value="GPU-bc86b338-14f6-e0a0-f701-e459e10e75bf"/>
                    </object>
                  </object>
                </object>
                <object type="Bridge" gp_index="28" bridge_type="1-1" depth="5" bridge_pci="0000:[1a-1a]" pci_busid="0000:18:01.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="31.508">
                  <object type="PCIDev" gp_index="29" pci_busid="0000:1a:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00" pci_link_speed="31.508">
                    <object type="OSDev" gp_index="30" name="mlx5_0" osdev_type="3"/>
                  </object>
                </object>
              </object>
            </object>
          </object>
        </object>
        <object type="Bridge" gp_index="31" bridge_type="1-1" depth="1" bridge_pci="0000:[1b-1b]" pci_busid="0000:10:01.0" pci_type="0604 [8086:352a] [0000:0000] 00" pci_link_speed="31.508">
          <object type="PCIDev" gp_index="32" pci_busid="0000:1b:00.0" pci_type="0302 [10de:2330] [0000:0000] 00" pci_link_speed="31.508">
            <object type="OSDev" gp_index="33" name="nvml3" osdev_type="1">
              <info name="GPUModel" value="Simulated PCIe GPU"/>
              <info name="NVIDIAUUID" value="GPU-378cf951-8aa9-2a5b-c762-fbb0f34691ac"/>
            </object>
          </object>
        </object>
      </object>
      <object type="Bridge" gp_index="34" bridge_type="0-1" depth="0" bridge_pci="0000:[40-42]">
        <object type="Bridge" gp_index="35" bridge_type="1-1" depth="1" bridge_pci="0000:[41-41]" pci_busid="0000:40:00.0" pci_type="0604 [8086:352a] [0000:0000] 00" pci_link_speed="31.508">
          <object type="PCIDev" gp_index="36" pci_busid="0000:41:00.0" pci_type="0302 [10de:2330] [0000:0000] 00" pci_link_speed="31.508">
            <object type="OSDev" gp_index="37" name="nvml4" osdev_type="1">
              <info name="GPUModel" value="Simulated PCIe GPU"/>
              <info name="NVIDIAUUID" value="GPU-9ef20e79-a4bf-5ab2-b420-026c4991e4e4"/>
            </object>
          </object>
        </object>
        <object type="Bridge" gp_index="38" bridge_type="1-1" depth="1" bridge_pci="0000:[42-42]" pci_busid="0000:40:01.0" pci_type="0604 [8086:352a] [0000:0000] 00" pci_link_speed="31.508">
          <object type="PCIDev" gp_index="39" pci_busid="0000:42:00.0" pci_type="0200 [8086:1563] [0000:0000] 00" pci_link_speed="1.969">
            <object type="OSDev" gp_index="40" name="eth0" osdev_type="2"/>
          </object>
        </object>
      </object>
    </object>
    <object type="Package" os_index="1" cpuset="0x000000f0" complete_cpuset="0x000000f0" nodeset="0x2" complete_nodeset="0x2" gp_index="41">
      <object type="NUMANode" os_index="1" cpuset="0x000000f0" complete_cpuset="0x000000f0" nodeset="0x2" complete_nodeset="0x2" gp_index="42" local_memory="137438953472"/>
      <object type="Core" os_index="4" cpuset="0x00000010" complete_cpuset="0x00000010" nodeset="0x2" complete_nodeset="0x2" gp_index="43">
        <object type="PU" os_index="4" cpuset="0x00000010" complete_cpuset="0x00000010" nodeset="0x2" complete_nodeset="0x2" gp_index="44"/>
      </object>
      <object type="Core" os_index="5" cpuset="0x00000020" complete_cpuset="0x00000020" nodeset="0x2" complete_nodeset="0x2" gp_index="45">
        <object type="PU" os_index="5" cpuset="0x00000020" complete_cpuset="0x00000020" nodeset="0x2" complete_nodeset="0x2" gp_index="46"/>
      </object>
      <object type="Core" os_index="6" cpuset="0x00000040" complete_cpuset="0x00000040" nodeset="0x2" complete_nodeset="0x2" gp_index="47">
        <object type="PU" os_index="6" cpuset="0x00000040" complete_cpuset="0x00000040" nodeset="0x2" complete_nodeset="0x2" gp_index="48"/>
      </object>
      <object type="Core" os_index="7" cpuset="0x00000080" complete_cpuset="0x00000080" nodeset="0x2" complete_nodeset="0x2" gp_index="49">
        <object type="PU" os_index="7" cpuset="0x00000080" complete_cpuset="0x00000080" nodeset="0x2" complete_nodeset="0x2" gp_index="50"/>
      </object>
      <object type="Bridge" gp_index="51" bridge_type="0-1" depth="0" bridge_pci="0000:[80-81]">
        <object type="Bridge" gp_index="52" bridge_type="1-1" depth="1" bridge_pci="0000:[81-81]" pci_busid="0000:80:00.0" pci_type="0604 [8086:352a] [0000:0000] 00" pci_link_speed="31.508">
          <object type="PCIDev" gp_index="53" pci_busid="0000:81:00.0" pci_type="0302 [10de:2330] [0000:0000] 00" pci_link_speed="31.508">
            <object type="OSDev" gp_index="54" name="nvml5" osdev_type="1">
              <info name="GPUModel" value="Simulated PCIe GPU"/>
              <info name="NVIDIAUUID" value="GPU-74c76918-8f85-ef01-a800-cdffe5b11314"/>
            </object>
          </object>
        </object>
      </object>
      <object type="Bridge" gp_index="55" bridge_type="0-1" depth="0" bridge_pci="0000:[c0-c1]">
        <object type="Bridge" gp_index="56" bridge_type="1-1" depth="1" bridge_pci="0000:[c1-c1]" pci_busid="0000:c0:00.0" pci_type="0604 [8086:352a] [0000:0000] 00" pci_link_speed="31.508">
          <object type="PCIDev" gp_index="57" pci_busid="0000:c1:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00" pci_link_speed="31.508">
            <object type="OSDev" gp_index="58" name="mlx5_1" osdev_type="3"/>
          </object>
        </object>
      </object>
    </object>
  </object>
</topology>
